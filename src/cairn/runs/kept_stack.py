"""The stack that a run keeps in its folder: the matrix, the row's locks and the resolved pins."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from cairn.findings import InputError, error
from cairn.images.lock import load_lock
from cairn.images.pins import PINS_FILE, pins_text, read_pins
from cairn.paths import IMAGES
from cairn.recipe import Recipe, stack_for
from cairn.recipe.stacks import with_additions
from cairn.runs.folder import Run
from cairn.stack import Stack, all_stacks
from cairn.stack.choose import matches
from cairn.stack.matrix import load_matrix
from cairn.stack.package_tables import table_path
from cairn.stack.stack import lock_path

STACK = "stack"
_HOST = re.compile(r"\w+://[^/\s'\"]*")


def stack_files(stack: Stack, archs: Iterable[str]) -> dict[Path, Path]:
    """Return the files that define a stack, by their places in its folder. Shipped tables are not among them."""
    locks = (lock_path(replace(stack, arch=arch)) for arch in archs)
    # A table of the user's own is part of the mock image.
    tables = (table_path(stack, package) for package in ("transformers", "vllm"))
    files = [stack.folder / "stacks.yaml", *locks, *(table for table in tables if not table.is_relative_to(IMAGES))]
    return {file.relative_to(stack.folder): file for file in files if file.exists()}


def keep_stack(run: Run, stack: Stack) -> None:
    """Copy the last attempt's stack into the run's folder. That of earlier attempts, if it is another, moves aside."""
    kept, new = run.folder / STACK, run.folder / f".{STACK}"
    if stack.folder != kept:
        shutil.rmtree(new, ignore_errors=True)
        for place, file in stack_files(stack, stack.matrix["archs"]).items():
            (new / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, new / place)
        if kept.exists():
            kept.rename(run.folder / f"{STACK}-before-attempt-{len(run.record.attempts)}")
        new.rename(kept)
    (kept / PINS_FILE).write_text(pins_text({**stack.pins, **(run.record.image.get("pins") or {})}))


def run_stack(run: Run, recipe: Recipe) -> Stack:
    """Return the stack that a run kept, unless `recipe` asks for another. A run that kept none gets today's row."""
    folder, ran = run.folder / STACK, run.record.stack
    asked = ((recipe.cann, ran["cann"]), (recipe.trainer_version or "x", ran["trainer_version"]))
    if not (folder / "stacks.yaml").is_file() or not all(matches(*pair) for pair in asked):
        return stack_for(recipe)
    rows = all_stacks(recipe.accelerator.stack_of or recipe.chip, folder=folder)
    if not (stack := next((row for row in rows if row.id == ran["id"]), None)):
        fix = "Restore the folder, or remove it to take today's stack."
        raise InputError(error("bad-record", f"This folder does not hold the stack {ran['id']}.", str(folder), fix))
    return with_additions(replace(stack, pins=read_pins(folder / PINS_FILE)), recipe)


def _hosts(*documents: object) -> set[str]:
    return set(_HOST.findall(str(documents)))


def _registries(stack: Stack) -> Iterator[str]:
    return (str(base["image"]).rpartition(":")[0] for base in load_lock(stack).bases.values())


def trusted_stack(run: Run, recipe: Recipe) -> Stack:
    """Return the run's stack for a build. A folder may come from anyone, so it reaches only hosts of today's matrix."""
    stack, today = run_stack(run, recipe), load_matrix()
    if stack.folder != run.folder / STACK:
        return stack
    known = _hosts(today) | {name.rpartition(":")[0] for name in (today["base"], today["mock"]["base"])}
    if other := sorted({*_hosts(stack.matrix, load_lock(stack)), *_registries(stack)} - known):
        message = f"The run's stack takes files from {', '.join(other[:3])}, which your matrix does not name."
        fix = f"Read {stack.folder / 'stacks.yaml'}. If you trust it, set CAIRN_STACKS={stack.folder}."
        raise InputError(error("other-sources", message, str(stack.folder), fix))
    return stack
