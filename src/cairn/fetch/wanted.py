"""What to fetch: a recipe's inputs, or a run's at the revisions that it recorded."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cairn.findings import InputError
from cairn.paths import RUN_RECORD
from cairn.recipe import Overrides, Recipe, find_recipe, load_recipe
from cairn.runs.folder import RECIPE
from cairn.runs.replay import open_record, record_file


@dataclass(frozen=True)
class Wanted:
    recipe: Recipe
    recorded: Mapping[str, Mapping[str, str]] | None = None  # for a run: hub and revision, by input


def _record_file(name: str, root: Path) -> Path | None:
    """Find the run that a name stands for. A recipe of that name comes first."""
    try:
        path = find_recipe(name)
    except InputError as no_recipe:
        try:
            return record_file(name, root)
        except (InputError, OSError, ValueError):
            raise no_recipe from None
    if path.name == RECIPE and path.with_name(RUN_RECORD).is_file():
        return path.with_name(RUN_RECORD)
    return path if path.suffix == ".json" and b'"attempts"' in path.read_bytes() else None


def wanted_inputs(name: str, root: Path, overrides: Overrides) -> Wanted:
    if not (file := _record_file(name, root)):
        return Wanted(load_recipe(name, overrides))
    run = open_record(file)
    with tempfile.TemporaryDirectory(prefix="cairn-") as folder:  # for the reward file
        return Wanted(run.recipe(Path(folder), overrides), run.record.revisions)
