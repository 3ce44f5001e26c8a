"""Decides whether an attempt that has ended passed, and if not, why."""

from __future__ import annotations

import contextlib
import errno
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cairn.explain import explain_logs
from cairn.findings import Finding, error, has_errors
from cairn.metrics.history import last_step
from cairn.plan import ResolvedRun
from cairn.recipe import Recipe, data_files, stack_for
from cairn.runs.folder import Run
from cairn.runs.kept_stack import run_stack
from cairn.runs.log_metrics import attempt_metrics
from cairn.runs.mock_verdict import blamed_on_the_mock, mock_verdict, refusals
from cairn.runtimes.base import Exit
from cairn.runtimes.choice import runtime_for
from cairn.trainers import entry_point_for
from cairn.trainers.base import FinishedEvaluation
from cairn.verdict.expect import judge_expectations
from cairn.verdict.scores import summarise

_SIGNALS = {137: "SIGKILL", 143: "SIGTERM", 130: "SIGINT"}
_STARTUP_LOG_BYTES = 8 << 20
_NEARLY_FULL_BYTES = 64 << 10


def _how_to_go_on(run: Run) -> str:
    with contextlib.suppress(OSError):
        if run.complete_checkpoints():
            return f"`cairn resume {run.short_name}` goes on from the last complete checkpoint."
    return f"The run has no checkpoint. `cairn resume {run.short_name} --from-step 0` starts it again."


def write_failure(run: Run, problem: OSError) -> Finding:
    fix = _how_to_go_on(run)
    if problem.errno in (errno.ENOSPC, errno.EDQUOT):
        return error("disk-full", "The disk that holds the run is full.", str(run.folder), f"Free some space. {fix}")
    message = f"The run's files cannot be written: {problem.strerror}."
    return error("system", message, str(run.folder), f"Fix the folder. {fix}")


def disk_is_full(run: Run) -> bool:
    return shutil.disk_usage(run.folder).free < _NEARLY_FULL_BYTES


def _node_problem(run: Run, rank: int, ended: Exit) -> Finding | None:
    node = run.record.nodes[rank]
    name = f"Node {rank} ({node['engine'] or node['address']})" if len(run.record.nodes) > 1 else "The trainer"
    again = _how_to_go_on(run)
    if ended.out_of_memory and ended.code:
        return error("host-memory", f"{name} was killed for lack of host memory.", str(run.log(rank)), again)
    if ended.code is None:
        message = f"{name} is gone: its container or process was removed, never started, or is unreachable."
    elif ended.code in _SIGNALS:
        message = f"{name} was killed from outside Cairn ({_SIGNALS[ended.code]}, exit code {ended.code})."
    elif rank:
        message = f"{name} ended with exit code {ended.code} while the head was still running."
    else:
        return None
    return error("node-lost" if len(run.record.nodes) > 1 else "killed", message, str(run.log(rank)), again)


def failure_causes(run: Run, recipe: Recipe, exits: Sequence[Exit | None]) -> list[Finding]:
    """Return the cause first. A node that was killed ranks above what the others then printed."""
    head, attempt = exits[0], run.record.attempts[-1]
    problems = [
        problem
        for rank, ended in enumerate(exits)
        # Once the head has failed, its workers leave in their own way.
        if ended and (rank == 0 or head is None or ended.code is None or ended.code in _SIGNALS)
        if (problem := _node_problem(run, rank, ended))
    ]
    if run.record.mock and (refused := refusals(run)):
        return refused
    starts = {run.log(rank): offset for rank, offset in enumerate(attempt.log_offsets) if run.log(rank).exists()}
    causes = explain_logs(list(starts), recipe, starts=list(starts.values()), failed=not problems)
    return problems + (blamed_on_the_mock(causes) if run.record.mock else causes)


def _missing_steps(run: Run, recipe: Recipe) -> list[Finding]:
    # A trainer can exit 0 without having done its work: when its data runs out, or when user code calls exit().
    record = run.record
    metrics = attempt_metrics(run, record.attempts[-1])
    with run.log().open("rb") as log:
        log.seek(record.attempts[-1].log_offsets[0])
        due = entry_point_for(recipe).steps_due(
            recipe, run_stack(run, recipe), log.read(_STARTUP_LOG_BYTES).decode(errors="replace")
        )
    record.total_steps = record.total_steps if due is None else due
    taken = run.trainer.steps_up_to(last_step(metrics)) if metrics else 0
    if metrics if due == 0 else taken >= (due or 1):
        return []
    progress = "before it had evaluated anything" if due == 0 else f"after {taken} of {due or 'its'} steps"
    fix = "Read the end of the log. If the data ran out, raise the number of epochs or lower the number of steps."
    return [error("stopped-short", f"The trainer ended with exit code 0 {progress}.", str(run.log()), fix)]


def _effective(run: Run, recipe: Recipe) -> Recipe:
    """Restore the settings that the trainer got. Only a record that does not hold them is resolved again."""
    record = run.record
    if record.effective is None:
        return ResolvedRun(recipe, stack_for(recipe), run.root(), record.options, runtime_for(record.runtime)).effective
    return recipe.with_settings(record.effective["set"], "the run's record", without=record.effective["unset"])


def _scores(run: Run, recipe: Recipe, metrics: Mapping[str, float]) -> dict[str, dict[str, Any]]:
    sources = [Path(mount["source"]) for mount in run.record.mounts]
    # A mock run reads generated files, which are mounted in the place of the real ones.
    generated = [source for source in sources if run.record.mock and source.is_relative_to(run.root() / "cache/mock")]
    data = [
        next((top.parent / file for top in generated if top.name == file.partition("/")[0]), run.root() / file)
        for file in data_files(recipe, "val")
    ]
    finished = FinishedEvaluation(recipe, run_stack(run, recipe), metrics, run.folder, data)
    return {
        source: {"metric": metric, **summarise(problems)}
        for source, (metric, problems) in entry_point_for(recipe).scores(finished).items()
    }


def verdict(run: Run, recipe: Recipe, metrics: Mapping[int, Mapping[str, float]]) -> list[Finding]:
    """Judge a command that exited 0."""
    record, effective = run.record, _effective(run, recipe)
    findings = mock_verdict(run, effective, metrics) if record.mock else _missing_steps(run, effective)
    if record.total_steps == 0:  # an evaluation has no curve to expect anything of
        record.scores = _scores(run, effective, metrics[max(metrics)]) if metrics else {}
        return findings
    for finding in () if has_errors(findings) else judge_expectations(recipe.expect, metrics, record.mock):
        cut_short = finding.code == "expect-unproven" and record.options.steps
        severity = "warning" if cut_short else finding.severity
        findings.append(replace(finding, where=recipe.where(finding.where), severity=severity))
    return findings
