"""`run --sweep`: its progress, its result, and going on in the background."""

from __future__ import annotations

import contextlib
import os
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from cairn.cli.flags import View
from cairn.cli.outcome import Result
from cairn.cli.run_list import print_rows, rows_of
from cairn.cli.starting import announce_stack
from cairn.cli.summary import progress, run_result, unstarted_result
from cairn.files.nested import short_keys
from cairn.findings import CairnError, Finding, InputError, counted, error
from cairn.paths import display_path
from cairn.run_options import RunOptions
from cairn.runs.background import end_child, fork_away
from cairn.runs.latest_scores import latest_scores
from cairn.runs.record import settings_text
from cairn.runs.sweep_lock import claim_sweep, name_driver, sweep_file
from cairn.runs.sweeps.driving import Driver
from cairn.runs.sweeps.grid import Combination, RecipeSource
from cairn.runs.sweeps.planning import Member, Sweep, plan_sweep
from cairn.runtimes.platforms import this_pod
from cairn.terminal import paint, print_findings, print_text, printable, say, working


def _label(member: Member) -> str:
    short = short_keys(member.values)
    return printable(settings_text({short[key]: value for key, value in member.values.items()}))


class _Progress:
    """Prints a line whenever a run of the sweep has moved on."""

    def __init__(self, sweep: Sweep) -> None:
        self.members = sweep.members
        self.told: dict[Member, str] = {}

    def tell(self, member: Member, text: str) -> None:
        say(f"[{self.members.index(member) + 1}/{len(self.members)}] {_label(member)}: {text}")

    def start(self, member: Member) -> None:
        self.tell(member, f"resuming {member.run.id}" if member.run else "starting")

    def look(self, member: Member) -> None:
        if member.refusal or not (run := member.run):
            self.tell(member, printable(f"not started: {_findings(member)[0].message}"))
            return
        is_running = run.record.status == "running"
        if run.is_waiting or (run.is_supervised and not is_running) or (is_running and not run.record.attempts):
            return
        state = f"step {progress(run)}" if is_running else run.record.status
        if self.told.get(member) != state:
            scores = "".join(f"  {kind} {value:.3f}" for kind, value in latest_scores(run).items())
            self.tell(member, state + (scores if member in self.told else f"  ({run.id})"))
            self.told[member] = state


def _findings(member: Member) -> list[Finding]:
    findings = list(member.run.record.current_findings) if member.run else []
    refused = member.refusal.findings if member.refusal else []
    return [*(finding for finding in refused if finding not in findings), *findings]


def _member_json(member: Member) -> dict[str, Any]:
    if member.run:
        data = run_result(member.run, 0).data
    else:
        data = unstarted_result(CairnError(), member.resolved.options.mock).data
        data = {**data, "status": "failed" if member.refusal else "not-started"}
    return {**data, "sweep": member.values, "findings": [finding.to_json() for finding in _findings(member)]}


def _errors(sweep: Sweep) -> list[Finding]:
    """Name each error once, with the runs that it ended."""
    runs_by_error: dict[Finding, list[str]] = {}
    for member in sweep.members:
        for finding in _findings(member):
            if finding.severity == "error":
                runs_by_error.setdefault(finding, []).append(_label(member))
    return [replace(f, message=f"{f.message} ({'; '.join(runs)})") for f, runs in runs_by_error.items()]


def _result(sweep: Sweep, stopped_by: int | None) -> Result:
    runs = [_member_json(member) for member in sweep.members]
    counts = Counter(run["status"] for run in runs)
    status = "stopped" if stopped_by else "passed" if counts["passed"] == len(runs) else "failed"

    def show() -> None:
        with contextlib.suppress(OSError):  # the terminal may be gone
            if rows := rows_of(member.run for member in sweep.members if member.run):
                print_rows(rows)
            kind = "mock sweep" if sweep.members[0].resolved.options.mock else "sweep"
            tally = ", ".join(f"{count} {word.replace('-', ' ')}" for word, count in counts.items())
            style = {"passed": "good", "failed": "error", "stopped": "warning"}[status]
            print(f"\n{paint(status.upper(), style)}: {kind} {sweep.name}, {tally}")
            if status != "passed":
                print_text("The same command again skips the runs that have passed, and resumes the others.")
            if counts["passed"]:
                print(f"  cairn report {sweep.name}")

    code = 128 + stopped_by if stopped_by else int(status == "failed")
    return Result({"name": sweep.name, "status": status, "runs": runs}, show, _errors(sweep), code)


def _drive(sweep: Sweep, lock: IO[str], view: View) -> Result:
    shown = _Progress(sweep)
    for member in sweep.members:
        if member.run and member.run.record.status == "passed":
            shown.tell(member, "has passed already")
    return _result(sweep, Driver(sweep, lock, view.on_end, shown.start, shown.look).drive())


def _detach(sweep: Sweep, lock: IO[str], view: View) -> Result:
    log = sweep_file(sweep.name, sweep.root, ".log")
    log.touch(0o600)
    if not (child := fork_away(log)):
        try:
            result = _drive(sweep, lock, view)
            print_findings(result.findings)
            if result.show:
                result.show()
        finally:
            end_child()
    name_driver(lock, child)
    lines = [f"RUNNING: sweep {sweep.name}, {counted(len(sweep.members), 'run')}"]
    lines += [f"Log: {printable(display_path(log))}", f"  cairn runs --name {sweep.name}", f"  cairn stop {sweep.name}"]
    data = {"name": sweep.name, "status": "running", "runs": [_member_json(member) for member in sweep.members]}
    return Result({**data, "log": str(log)}, lambda: print("\n".join(lines)))


def run_sweep(source: RecipeSource, grid: list[Combination], root: Path, options: RunOptions, view: View) -> Result:
    if options.runtime == "local" and (pod := this_pod(os.environ)) and pod.size > 1:
        message = f"This is one of the {pod.size} pods of a job, which share one run."
        raise InputError(error("usage", message, "--sweep", "Submit a job for each combination, with --set."))

    def plan() -> Sweep:
        with working(f"Checking {counted(len(grid), 'combination')}"):
            return plan_sweep(source, grid, root, options)

    sweep = plan()  # before the claim, so that a refusal writes nothing
    with claim_sweep(sweep.name, root) as lock:
        if sweep.is_outdated:  # another call had the claim meanwhile
            sweep = plan()
        print_findings(sweep.warnings, sys.stderr)
        for resolved in {member.resolved.stack.describe(): member.resolved for member in sweep.members}.values():
            announce_stack(resolved)
        say(f"Sweep {sweep.name}")
        return (_detach if view.detach else _drive)(sweep, lock, view)
