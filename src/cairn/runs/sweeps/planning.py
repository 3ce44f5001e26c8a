"""Resolves and checks every run of a sweep, and pairs it with the run that an earlier call made of it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cairn.findings import CairnError, Finding, InputError, MachineError, error
from cairn.plan import ResolvedRun, resolve
from cairn.plan.disk import checkpoint_need, free_bytes
from cairn.recipe.code import CodeFile
from cairn.run_options import RunOptions
from cairn.runs import up_to_date
from cairn.runs.creating import name_taken
from cairn.runs.folder import Run, named_runs
from cairn.runs.lineage import with_pinned_runs
from cairn.runs.preflight import preflight
from cairn.runs.record import settings_text, value_text
from cairn.runs.same_experiment import require_same_experiment
from cairn.runs.sweeps.grid import Combination, RecipeSource, swept_values
from cairn.sizes import human_size


@dataclass(eq=False)
class Member:
    """One combination of a sweep."""

    values: dict[str, Any]
    resolved: ResolvedRun
    run: Run | None = None
    refusal: CairnError | None = None  # why it could not be started or resumed


@dataclass
class Sweep:
    name: str
    root: Path
    members: list[Member]
    warnings: list[Finding] = field(default_factory=list)
    earlier: list[Run] = field(default_factory=list)  # the runs of its name, when it was planned

    @property
    def is_outdated(self) -> bool:
        return named_runs(self.name, self.root) != self.earlier


def default_name(recipe: Path, options: RunOptions) -> str:
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", recipe.stem).strip("-")[:28] or "stdin"
    return f"{stem}-mock-sweep" if options.mock else f"{stem}-sweep"


def _member(source: RecipeSource, combination: Combination, root: Path, options: RunOptions) -> Member:
    recipe = with_pinned_runs(source.recipe(combination), root)
    # Only Ascend devices have a queue.
    options = replace(options, wait=recipe.accelerator.is_ascend and not options.mock)
    return Member(swept_values(combination, recipe), resolve(recipe, root, options))


def _pair_with_runs(sweep: Sweep, source: RecipeSource, keys: Sequence[str], options: RunOptions) -> None:
    sweep.earlier = named_runs(sweep.name, sweep.root)
    for run in sweep.earlier:
        values = run.record.sweep
        if values.keys() != sweep.members[0].values.keys():
            raise name_taken(sweep.name, run)
        # A run whose values are no longer asked for is still reported with the others.
        as_written = {key: value_text(values[key.lstrip("+")]) for key in keys}
        member = next((member for member in sweep.members if member.values == values), None)
        require_same_experiment(run, (member or _member(source, as_written, sweep.root, options)).resolved)
        if member and not (member.run and member.run.record.status == "passed"):
            member.run = up_to_date(run)


def _check(sweep: Sweep) -> None:
    """Refuse the whole sweep if one of the runs that are still to be made would be refused."""
    refusals: list[tuple[Member, CairnError]] = []
    new = [member for member in sweep.members if not member.run]
    shared: dict[CodeFile, CodeFile] = {}
    for member in new:
        try:
            sweep.warnings += preflight(member.resolved, force=member.resolved.options.force)
            # Read now, so that an edit during the sweep reaches none of its runs. One copy serves them all.
            code = member.resolved.code
            code.update({place: shared.setdefault(file, file) for place, file in code.items()})
        except CairnError as problem:
            refusals.append((member, problem))
    sweep.warnings = list(dict.fromkeys(sweep.warnings))
    if refusals:
        causes = dict.fromkeys(f for _, problem in refusals for f in problem.findings if f.code != "not-started")
        message = f"{len(refusals)} of the {len(sweep.members)} runs would be refused, so none was started."
        named = [settings_text(member.values) for member, _ in refusals] if len(refusals) < len(new) else []
        raise type(refusals[0][1])(*causes, error("not-started", message, "--sweep", "Fix the errors.", named[:16]))
    _require_disk(sweep, [member.resolved for member in new])


def _require_disk(sweep: Sweep, runs: Sequence[ResolvedRun]) -> None:
    needs = [checkpoint_need(run) for run in runs if run.options.reads_inputs and not run.options.force]
    if size := sum(need.size for need in needs if need):
        free = free_bytes(sweep.root)
        if free is not None and size > free:
            message = f"The {len(runs)} runs will keep {human_size(size)} of checkpoints; {human_size(free)} is free."
            fix = "Free space, keep fewer checkpoints, or choose another --data-path. --force starts anyway."
            raise MachineError(error("disk-low", message, str(sweep.root), fix))


def plan_sweep(source: RecipeSource, grid: Sequence[Combination], root: Path, options: RunOptions) -> Sweep:
    name = default_name(source.path, options) if options.name is None else options.name
    options = replace(options, name=name)
    sweep = Sweep(name, root, [_member(source, combination, root, options) for combination in grid])
    values = [member.values for member in sweep.members]
    if twice := next((each for number, each in enumerate(values) if each in values[:number]), None):
        message = f"Two runs would have {settings_text(twice)}."
        raise InputError(error("usage", message, "--sweep", "Give each value once. To repeat a run, sweep a seed."))
    _pair_with_runs(sweep, source, list(grid[0]), options)
    _check(sweep)
    return sweep
