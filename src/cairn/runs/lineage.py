"""Models that are the checkpoints of earlier runs: finding them, and what the record says of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from cairn.findings import CairnError, InputError, error
from cairn.recipe import Recipe
from cairn.recipe.models import merged_folder, run_reference
from cairn.runs.folder import Run, locate_run, open_run


def _steps(run: Run) -> list[int]:
    """List the steps that have a complete checkpoint, or weights that were merged from one."""
    merged = (path.name.rpartition("-")[2] for path in run.folder.glob(merged_folder(None).replace("None", "*")))
    return sorted({*run.complete_checkpoints(), *(int(step) for step in merged if step.isdigit())})


def _pinned(model: str, root: Path, where: str) -> str:
    if not (reference := run_reference(model)):
        return model
    try:
        run = open_run(locate_run(reference[0], root))
    except InputError as problem:
        raise InputError(*(replace(found, where=found.where or where) for found in problem.findings)) from None
    if (root / "runs" / run.folder.name).resolve() != run.folder or "@" in run.folder.name:
        fix = f"Run `cairn merge {run.folder}`, and name the folder that it makes."
        raise InputError(error("no-run", f"The run {reference[0]} is not in {root / 'runs'}.", where, fix))
    steps = _steps(run)
    step = max(steps, default=None) if reference[1] is None else reference[1]
    if step not in steps:
        message = f"The run {run.short_name} has no complete checkpoint{'' if step is None else f' of step {step}'}."
        fix = f"It has those of steps {', '.join(map(str, steps))}." if steps else "Name a run that has saved one."
        raise CairnError(error("no-checkpoint", message, where, fix))
    return f"run:{run.folder.name}@{step}"


def with_pinned_runs(recipe: Recipe, root: Path) -> Recipe:
    """Give each model that names a run its full id and step, so that `run:last` means the same from now on."""
    models = {role: _pinned(name, root, recipe.where(f"models.{role}")) for role, name in recipe.models.items()}
    return replace(recipe, model=_pinned(recipe.model, root, recipe.where("model")), models=models)


def parent_runs(recipe: Recipe, root: Path) -> Iterator[tuple[str, Run, int]]:
    """Yield the role, the run and the step of each model that a run made."""
    for role, model in recipe.all_models.items():
        if (reference := run_reference(model)) and reference[1] is not None:
            yield role, open_run(locate_run(reference[0], root)), reference[1]


def lineage(recipe: Recipe, root: Path) -> list[dict[str, Any]]:
    """List the runs behind each model, the nearest first."""
    found = []
    for role, parent, step in parent_runs(recipe, root):
        record, theirs = parent.record, parent.recipe_document()
        facts = {"run": record.id, "step": step, "name": record.name, "mock": record.mock}
        found.append({"role": role, **facts, "entry": theirs.get("entry"), "model": theirs["model"]})
        found += [{**earlier, "role": role} for earlier in record.lineage if earlier.get("role") == "model"]
    return found
