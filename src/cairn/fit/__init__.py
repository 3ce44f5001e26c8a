"""Finds the layouts in which a recipe fits its devices, or else the fewest devices that it would fit."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cairn.checks.context import CheckContext
from cairn.checks.image import check_image
from cairn.checks.memory import MEMORY_CODES
from cairn.findings import CairnError, Finding, InputError, error
from cairn.fit.ranking import Layout
from cairn.fit.search import TRAINING_SHARE, Objections, Search, allowed_offloads, shared_by
from cairn.recipe import Recipe
from cairn.sizes import GIB
from cairn.stack import Stack
from cairn.trainers import check_recipe, entry_point_for
from cairn.trainers.layouts import Changes, LayoutSpace

__all__ = ["MOST_NODES", "Fit", "Layout", "find_layouts"]

MOST_NODES = 64
_LISTED = 3
_USUAL_NODE = 8  # cards


@dataclass(frozen=True)
class Fit:
    layouts: Sequence[Layout]  # best first
    findings: Sequence[Finding]  # of `check` on the first layout; if there is none, what stands in the way
    device_gib: float
    fewest: Recipe | None = None  # if there is no layout: the recipe on the fewest devices that have one
    refusal: Finding | None = None  # if there is no layout: why the best one that had the memory was refused
    written_gib: float | None = None  # the training peak of the recipe as it is written

    @property
    def limit_gib(self) -> float:
        return TRAINING_SHARE * self.device_gib


def _space(recipe: Recipe, stack: Stack, root: Path | None) -> LayoutSpace | None:
    return entry_point_for(recipe).layouts(CheckContext(recipe, stack, root))


def _objections(space: LayoutSpace) -> Objections:
    """Make the judge of a layout. It gives the errors, and the warnings that the recipe does not have by itself."""
    program, accepted = entry_point_for(space.check.recipe), space.check.recipe.accept.keys() - {*MEMORY_CODES}

    def findings(changes: Changes) -> list[Finding]:
        check = space.changed(changes)
        program.check(check)
        check_image(check)
        return [found for found in check.findings if found.code not in accepted]

    known = functools.cache(lambda: {found.code for found in findings({})} - {*MEMORY_CODES})
    return lambda changes: [f for f in findings(changes) if f.severity == "error" or f.code not in known()]


def _hardware(recipe: Recipe) -> Iterator[tuple[int, int]]:
    """List nodes and devices per node, fewest first."""
    full = max(recipe.devices, _USUAL_NODE * recipe.accelerator.per_card)
    yield from ((1, devices) for devices in range(1, full + 1))
    yield from ((nodes, full) for nodes in range(2, MOST_NODES + 1))


def _without_layout(first: Search, root: Path | None, errors: Sequence[Finding]) -> tuple[list[Finding], Recipe | None]:
    """Return the errors that no layout avoids, and the recipe on the fewest devices that have a layout."""
    recipe, stack, refused = first.space.check.recipe, first.space.check.stack, [first.refusals] * bool(first.refusals)
    for nodes, devices in _hardware(recipe):
        other = replace(recipe, nodes=nodes, devices=devices)
        if other == recipe or not (space := _space(other, stack, root)):
            continue
        search = Search(space, first.device, _objections(space), first.offloads)
        if next(search.layouts(errors), None):
            return shared_by(errors, first.refusals) if first.refusals else [], other
        refused += [search.refusals] * bool(search.refusals)
        if len(refused) > 2 and (lasting := shared_by(errors, [*itertools.chain(*refused)])):
            return lasting, None
    return shared_by(errors, [*itertools.chain(*refused)]) if refused else [], None


def find_layouts(recipe: Recipe, stack: Stack, root: Path | None, device_gib: float | None = None) -> Fit:
    """Search the layouts. `device_gib` replaces the size of the recipe's chip."""
    if not (device_gib := device_gib or recipe.accelerator.memory_gib):
        message = f"The memory of the chip {recipe.chip} is not known."
        raise InputError(error("usage", message, recipe.where("hardware.chip"), "Give it with --device-memory GIB."))
    written, device = check_recipe(recipe, stack, root), device_gib * GIB
    errors = [found for found in written.findings if found.severity == "error" and found.code not in MEMORY_CODES]
    if not (space := _space(recipe, stack, root)):
        causes = errors or [found for found in written.findings if found.code == "unknown-model"]
        message = "The memory of this recipe cannot be estimated, so no layout can be chosen."
        fix = "`fit` needs each model's config.json, the longest sample, and a backend whose memory `check` shows."
        raise CairnError(
            *causes, error("fit-unsupported", message, recipe.file, "Fix the errors above." if errors else fix)
        )
    training = [phase for phase in written.memory if phase.is_training]
    fit = Fit((), (), device_gib, written_gib=max((phase.size / GIB for phase in training), default=None))
    objections = _objections(space)
    search = Search(space, device, objections, allowed_offloads(space, objections))
    if not (layouts := list(itertools.islice(search.layouts(errors), _LISTED))):
        findings, fewest = _without_layout(search, root, errors)
        return replace(
            fit, findings=findings, fewest=fewest, refusal=search.refusals[0][0] if search.refusals else None
        )
    # The search left out the rules that no layout bears on, such as those for code and data.
    found = check_recipe(recipe.with_settings(layouts[0].changes, "fit"), stack, root).findings
    return replace(fit, findings=found, layouts=() if any(f.severity == "error" for f in found) else layouts)
