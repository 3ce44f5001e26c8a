from __future__ import annotations

import os
from pathlib import Path

from cairn.files import dump_yaml, rewrite
from cairn.findings import CairnError, InputError, error
from cairn.paths import RECIPES, SCHEMAS, display_path
from cairn.recipe.loading import find_recipe, stack_of_file
from cairn.recipe.recipe import RECIPE_VERSION

# Copied beside the recipe: an installed package's path would differ from machine to machine.
_SCHEMA_FOLDER = ".cairn"
_SCHEMA_FILES = ("recipe.schema.json", "expect.schema.json")
_TEMPLATE = """\
# yaml-language-server: $schema={folder}/recipe.schema.json
{head}
# Give only what differs from the parent. `cairn show` prints every value and where it comes from.
# hardware: {{nodes: 1, devices: 8}}
# model: Family/Name
# data: {{train: my-set/train.parquet, val: my-set/test.parquet}}
# reward: {{file: reward.py}}
settings:
  # The trainer's own names, dotted or nested.
"""


def _stack_version(parent: Path) -> dict[str, dict[str, str]]:
    """Write out the trainer's version, so that a newer stack does not change the recipe. A base may name no stack."""
    try:
        return {"stack": {"version": stack_of_file(parent).trainer_version}}
    except CairnError:
        return {}


def reference_to(parent: Path, folder: Path) -> str:
    """Return what a recipe in `folder` writes under `extends`."""
    if parent.is_relative_to(RECIPES):
        return parent.relative_to(RECIPES).with_suffix("").as_posix()
    return os.path.relpath(parent, folder.resolve())


def start_recipe(path: Path, parent: str) -> Path:
    """Write a recipe that extends `parent`, a shipped name or a file. Never overwrites one."""
    path = path if path.suffix in (".yaml", ".yml") else Path(f"{path}.yaml")
    if path.exists():
        raise InputError(error("exists", "This file already exists.", display_path(path), "Choose another name."))
    found = find_recipe(parent, where="--extends").resolve()
    fields = {"version": RECIPE_VERSION, "extends": reference_to(found, path.parent)}
    head = dump_yaml({**fields, "description": f"My variant of {found.stem}", **_stack_version(found)})
    text = _TEMPLATE.format(folder=_SCHEMA_FOLDER, head=head)
    (path.parent / _SCHEMA_FOLDER).mkdir(parents=True, exist_ok=True)
    for name in _SCHEMA_FILES:
        rewrite(path.parent / _SCHEMA_FOLDER / name, (SCHEMAS / name).read_bytes())
    rewrite(path, text)
    return path
