from __future__ import annotations

import contextlib
import json
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from cairn.cli.outcome import Result
from cairn.findings import CairnError
from cairn.paths import data_root, display_path
from cairn.runs.folder import Run, locate_run
from cairn.runs.record import seconds_between
from cairn.terminal import paint, print_table, print_text, printable

_DEPTHS = {
    "train": "the unmodified trainer ran, and with it every feature of the recipe",
    "train-substitute": "the trainer ran, but not with every feature of the recipe",
    "launch": "container, mounts, Ray cluster and job were real and flags and data were checked; no trainer ran",
}
_REAL_INPUTS = "Inputs: the recipe's own weights, tokenizer, chat template, rows and reward, on mock devices."
_BEYOND_A_MOCK = "A mock run knows nothing of CANN, HCCL, device memory or speed: it is no evidence for hardware."
_STYLES = {"passed": "good", "failed": "error", "stopped": "warning", "running": "bold"}


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def progress(run: Run) -> str:
    record = run.record
    if not record.total_steps:
        return str(record.step)
    # Some trainers count their steps from 0.
    return f"{max(record.step, record.total_steps) if record.status == 'passed' else record.step}/{record.total_steps}"


def run_json(run: Run) -> dict[str, Any]:
    plain = ("status", "mock", "depth", "runtime", "name", "created", "ended", "step", "total_steps", "stalled")
    return {"id": run.id, "dir": str(run.folder), **{name: getattr(run.record, name) for name in plain}}


def print_changes(changes: Iterable[Mapping[str, Any]]) -> None:
    def brief(value: Any) -> str:
        return "(default)" if value is None else value if isinstance(value, str) else json.dumps(value)

    rows = [(f"  {c['key']}", brief(c["before"]), brief(c["after"]), c["reason"]) for c in changes]
    if rows:
        print_table(["Shrunk or swapped", "From", "To", "Why"], rows)


def _print_mock(run: Run, verbose: bool) -> None:
    record = run.record
    if verbose:
        print_changes(record.changes)
    if verbose and record.mock_exceptions:
        print()
        print_table(["Not as in the real image", "Why"], [(f"  {n}", why) for n, why in record.mock_exceptions.items()])
    print()
    # What failed stands above, as a finding.
    for criterion in (criterion for criterion in record.criteria if criterion["passed"]):
        print_text(f"  {paint('ok', 'good')}  {printable(criterion['detail'])}", hang=4)
    if record.coverage:
        print()
        rows = [(f"  {each['feature']}", each["status"], each["detail"]) for each in record.coverage]
        print_table(["  Feature", "Status", "Evidence"], rows)
    print()
    if record.status == "passed":
        print_text(f"Depth {record.depth}: {_DEPTHS[str(record.depth)]}.")
        for change in (change for change in record.changes if change["key"] == "trainer"):
            print_text(printable(f"{change['before']} did not run: {change['reason']}."))
        if record.options.real_inputs:
            print_text(_REAL_INPUTS)
        print_text(f"{_BEYOND_A_MOCK}\n")


def _gaps(run: Run) -> str:
    """Name the features that a passed run did not exercise."""
    named = {
        words: [each["feature"] for each in run.record.coverage if each["status"] == status]
        for status, words in (("swapped", "swapped"), ("not-run", "not run"))
    }
    return "".join(f"; {words}: {', '.join(features)}" for words, features in named.items() if features)


def _print_scores(run: Run) -> None:
    rows = [
        (
            printable(source),
            printable("/".join(score["metric"].split("/")[-2:])),
            f"{score['mean']:.3f}",
            "not known" if score["low"] is None else f"{score['low']:.3f} to {score['high']:.3f}",
            *(str(score[count] or "-") for count in ("problems", "samples")),
        )
        for source, score in run.record.scores.items()
    ]
    print_table(["Data source", "Metric", "Mean", "95% interval", "Problems", "Responses"], rows)
    is_tiny = not run.record.options.reads_inputs
    print_text(
        "These are a tiny model's scores on generated sums. They say nothing of your model.\n" if is_tiny else ""
    )


def word_for(run: Run) -> str:
    """Return a word by which another command, given no --data-path, finds the run."""
    for word in (run.short_name, run.folder.name):
        with contextlib.suppress(CairnError):
            if locate_run(word, data_root()).resolve() == run.folder.resolve():
                return printable(shlex.quote(word))
    return printable(shlex.quote(display_path(run.folder)))


def _can_resume(run: Run) -> bool:
    """Tell whether the run has a checkpoint with steps left after it."""
    last, total = max(run.complete_checkpoints(), default=None), run.record.total_steps
    return last is not None and (not total or run.trainer.steps_up_to(last) < total)


def _next_commands(run: Run) -> list[str]:
    record = run.record
    if record.status == "running":
        return ["logs --follow", "stop"]
    if record.status == "passed":
        return ["metrics", "report"] if record.step else []
    if not record.attempts:  # there is no log
        return []
    return [*(["explain"] if record.status == "failed" else []), "logs", *(["resume"] if _can_resume(run) else [])]


def _print_summary(run: Run, verbose: bool) -> None:
    record = run.record
    if record.criteria:
        _print_mock(run, verbose)
    if record.scores:
        _print_scores(run)
    for earlier in record.lineage:
        made = f"step {earlier['step']} of {earlier['run']} ({earlier['entry'] or 'RL'} on {earlier['model']})"
        print_text(printable(f"From: {made}" if earlier["role"] == "model" else f"Its {earlier['role']} from: {made}"))
    for part in record.unpinned:
        print_text(f"Unpinned: {printable(part)}", hang=2)
    took = f" in {duration(seconds_between(record.attempts[-1].started, record.ended))}" if record.attempts else ""
    steps = f", {progress(run)} {'step' if (record.total_steps or record.step) == 1 else 'steps'}"
    steps = steps if record.total_steps or record.step else ""
    detail = "" if record.status == "running" else steps + took
    detail += _gaps(run) if record.status == "passed" else ""
    status = paint(record.status.upper(), _STYLES[record.status])
    print_text(f"{status}: {'mock ' if record.mock else ''}run of {printable(record.name)}{detail}", hang=2)
    print(f"Folder: {printable(display_path(run.folder))}")
    for words in _next_commands(run):
        print(f"  cairn {words} {word_for(run)}")


def run_result(run: Run, exit_code: int, verbose: bool = False) -> Result:
    def show() -> None:
        with contextlib.suppress(OSError):  # the terminal may be gone
            _print_summary(run, verbose)

    record = run.record
    details = {**run_json(run), "criteria": record.criteria, "changes": record.changes}
    details |= {"lineage": record.lineage, "scores": record.scores, "coverage": record.coverage}
    return Result(details, show, record.current_findings, exit_code)


def unstarted_result(problem: CairnError, mock: bool) -> Result:
    unstarted = {"id": None, "dir": None, "status": "failed", "mock": mock, "depth": None}
    return Result(unstarted, None, problem.findings, problem.exit_code, findings_on_stderr=True)
