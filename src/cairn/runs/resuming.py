"""Resumes a run that has ended."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from cairn.findings import CairnError, error
from cairn.recipe import Overrides
from cairn.run_options import RunOptions
from cairn.runs.continuing import ResumeOptions, prepare_resume
from cairn.runs.folder import Run
from cairn.runs.lifecycle import Launched, Supervision, attending, start_attempts
from cairn.runs.supervising import take_over
from cairn.runtimes.base import Runtime

__all__ = ["ResumeOptions", "resume"]


def resume(
    run: Run,
    root: Path,
    overrides: Overrides,
    options: RunOptions,
    asked: ResumeOptions,
    supervision: Supervision,
    runtime: Runtime | None = None,
) -> Launched:
    """Start a new attempt from a checkpoint. A refusal leaves the run as it was."""
    notes = take_over(run, force=asked.force)
    if run.record.status == "running" or not run.claim(patience=5):
        fix = f"cairn stop {run.short_name}"
        raise CairnError(error("still-running", "The run is still going.", str(run.folder), fix))
    with attending(run, supervision.on_end):
        run.reload()
        prepared = prepare_resume(run, root, overrides, options, asked, runtime)
        about = {**prepared.about, "findings": [*notes, *prepared.about["findings"]]}
        return start_attempts(run, replace(prepared, about=about), supervision)
