"""Decides whether a failed attempt is followed by another, and when."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from cairn.explain import is_transient
from cairn.findings import Finding, counted, warning
from cairn.runs.folder import Run
from cairn.runs.record import Record

_SEEN_BY_THE_SUPERVISOR = ("node-lost", "killed", "stalled")
_PAUSE_SECONDS = (1, 4, 16, 60, 300)


def restarts_used(record: Record) -> int:
    """Count the attempts that Cairn started by itself since the user last started one."""
    return len(list(takewhile(lambda attempt: attempt.restart_after, reversed(record.attempts))))


def has_restarts_left(record: Record) -> bool:
    return restarts_used(record) < record.options.restarts


def pause_seconds(record: Record, failed_starts: int) -> int:
    return _PAUSE_SECONDS[min(restarts_used(record) + failed_starts, len(_PAUSE_SECONDS) - 1)]


def cause_of(findings: Sequence[Finding]) -> Finding | None:
    return next((finding for finding in findings if finding.severity == "error"), None)


def step_to_resume_from(run: Run, steps: int | None = None) -> int | None:
    """Return the last checkpoint's step. After the run's last step no trainer starts, so an earlier one is better."""
    saved, total = list(run.complete_checkpoints()), steps or run.record.total_steps
    return max([step for step in saved if not total or run.trainer.steps_up_to(step) < total] or saved, default=None)


def not_restarted(reason: str, fix: str = "") -> Finding:
    return warning("not-restarted", f"The run was not restarted: {reason}.", "--restarts", fix)


def reason_to_stop(run: Run, findings: Sequence[Finding]) -> Finding | None:
    """Say why the last attempt, which failed with `findings`, should not be followed by another."""
    record, cause = run.record, cause_of(findings)
    if not cause or not (cause.code in _SEEN_BY_THE_SUPERVISOR or is_transient(cause.code)):
        return not_restarted("this fault would come again")
    if not has_restarts_left(record):
        return not_restarted(f"it has had the {counted(record.options.restarts, 'restart')} allowed")
    if restarts_used(record) and (step_to_resume_from(run) or 0) <= record.attempts[-2].from_step:
        fix = "Fix the cause. If faults come more often than checkpoints, save more often."
        return not_restarted("two attempts in a row failed before they wrote a checkpoint", fix)
    return None
