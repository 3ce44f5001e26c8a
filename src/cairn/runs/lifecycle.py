"""A run from its start to its end, through its restarts."""

from __future__ import annotations

import contextlib
import shutil
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cairn.findings import CairnError, Finding, MachineError, error
from cairn.plan import LaunchTarget, ResolvedRun
from cairn.recipe import Overrides
from cairn.runs.continuing import from_last_checkpoint, prepare_resume
from cairn.runs.creating import create_run
from cairn.runs.end_command import run_end_command
from cairn.runs.folder import Run
from cairn.runs.merge import merge_parents
from cairn.runs.preflight import preflight
from cairn.runs.restart_policy import cause_of, not_restarted, pause_seconds, restarts_used
from cairn.runs.starting import Prepared, job_of, open_attempt, prepare_attempt, secret_values
from cairn.runs.supervising import clear, deferred_signals, detach_run, end_run, supervise
from cairn.runs.watching import RunListener
from cairn.runtimes.base import Runtime
from cairn.signals import ignoring_hangup, signal_behind
from cairn.terminal import printable, say

# Called when the trainer is about to start; the listener follows it from then on.
ListenerFactory = Callable[[Run], contextlib.AbstractContextManager[RunListener]]


@dataclass(frozen=True)
class Supervision:
    """How this call looks after its run. No record holds it."""

    listen: ListenerFactory = lambda _: contextlib.nullcontext(RunListener())
    detach: bool = False
    on_end: str | None = None


@dataclass(frozen=True)
class Launched:
    run: Run
    signal: signal.Signals | None = None  # that stopped it

    @property
    def exit_code(self) -> int:
        if self.run.record.status == "stopped":
            return 128 + (self.signal or signal.SIGTERM)
        return int(self.run.record.status == "failed")


def _causes(problem: BaseException) -> list[Finding]:
    return problem.findings if isinstance(problem, CairnError) else [error("system", str(problem))]


@contextlib.contextmanager
def attending(run: Run, on_end: str | None) -> Iterator[None]:
    """Give up the claim afterwards. Then run the user's command, if the run has ended meanwhile."""
    earlier = run.record.ended, len(run.record.attempts)
    try:
        yield
    finally:
        run.release()
        if on_end and run.record.ended and (run.record.ended, len(run.record.attempts)) != earlier:
            run_end_command(run, on_end)


def _start_attempt(run: Run, prepared: Prepared, supervision: Supervision) -> Launched:
    with deferred_signals() as signals, supervision.listen(run) as listener:
        attempt = open_attempt(run, prepared)
        for finding in attempt.findings:
            listener.finding(finding)
        job = job_of(run, attempt, prepared)
        try:
            job.start(prepared.plan, secret_values(prepared.plan))
        except BaseException as problem:
            end_run(run, "failed", [*_causes(problem), *clear(run, job)])
            raise
        if supervision.detach and not signals:
            detach_run(run, supervision.on_end)
        else:
            supervise(run, job, listener, signals, may_restart=True)
    return Launched(run, signals[0] if signals else None)


def _prepare_restart(run: Run, root: Path, runtime: Runtime | None, cause: Finding) -> Prepared:
    """Back off, then prepare the next attempt. A host that is away gets --join-seconds to come back."""
    options, failed_starts = run.record.options, 0
    deadline = time.monotonic() + options.join_seconds
    while True:
        pause = pause_seconds(run.record, failed_starts)
        say(f"Restart {restarts_used(run.record) + 1} of {options.restarts} in {pause} s.")
        time.sleep(pause)
        try:
            prepared = prepare_resume(run, root, Overrides(), options, from_last_checkpoint(run), runtime)
            return replace(prepared, about={**prepared.about, "restart_after": cause.code})
        except MachineError as problem:
            if time.monotonic() > deadline:
                raise
            say(printable(problem.findings[0].message))
            failed_starts += 1
            run.reload()


@ignoring_hangup()
def restart_until_end(launched: Launched, root: Path, runtime: Runtime | None, supervision: Supervision) -> Launched:
    """Start one attempt after the other, for as long as the supervisor leaves the run open."""
    run = launched.run
    while run.record.status == "running" and (cause := cause_of(run.record.attempts[-1].findings)):
        say(printable(f"Attempt {run.record.attempts[-1].number} failed: {cause.message} [{cause.code}]"))
        try:
            prepared = _prepare_restart(run, root, runtime, cause)
        except KeyboardInterrupt as stop:
            run.reload()
            end_run(run, "stopped")
            return Launched(run, signal_behind(stop))
        except (CairnError, OSError) as problem:
            run.reload()
            end_run(run, "failed", [not_restarted("the next attempt could not start"), *_causes(problem)])
            return Launched(run)
        launched = _start_attempt(run, prepared, replace(supervision, detach=False))
    return launched


def start_attempts(run: Run, prepared: Prepared, supervision: Supervision) -> Launched:
    """Start a prepared plan, and supervise it and its restarts."""
    launched = _start_attempt(run, prepared, supervision)
    return restart_until_end(launched, prepared.resolved.root, prepared.resolved.runtime, supervision)


def launch(
    resolved: ResolvedRun,
    supervision: Supervision,
    *,
    replay_of: Run | None = None,
    sweep: Mapping[str, Any] | None = None,
) -> Launched:
    findings = preflight(resolved, force=resolved.options.force)
    merge_parents(resolved)
    run = create_run(resolved.root, resolved, sweep=sweep)
    with attending(run, supervision.on_end):
        try:
            run.record.findings = findings
            if replay_of:
                earlier = {name: of for name, of in replay_of.record.code_origins.items() if not name.startswith("--")}
                run.record.replay_of, run.record.code_origins = replay_of.id, earlier | run.record.code_origins
            return start_attempts(run, prepare_attempt(run, resolved, LaunchTarget()), supervision)
        except KeyboardInterrupt as stop:
            if run.record.status == "running" and not run.record.attempts:
                end_run(run, "stopped")
            return Launched(run, signal_behind(stop))
        except (CairnError, OSError) as problem:
            if not run.record.attempts and run.has_waited:  # nobody may be there to see the error
                end_run(run, "failed", _causes(problem))
            elif not run.record.attempts:  # nothing ran, so there is nothing to keep
                shutil.rmtree(run.folder, ignore_errors=True)
            raise
