"""Holds a recipe's `packages` and `patches` against its stack, as far as that needs no network."""

from __future__ import annotations

from cairn.checks.context import CheckContext
from cairn.findings import CairnError, did_you_mean
from cairn.images.import_names import added_packages
from cairn.images.lock import load_lock
from cairn.paths import display_path
from cairn.stack.stack import lock_path


def _check_pins(check: CheckContext, locked: dict[str, str]) -> None:
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    for wanted in map(Requirement, check.recipe.packages):
        version = locked.get(canonicalize_name(wanted.name))
        if version and not wanted.marker and not wanted.specifier.contains(version, prereleases=True):
            message = f"The recipe asks for {wanted}, and {check.stack.id} pins {wanted.name} at {version}."
            fix = "Cairn moves no pin of the stack: allow that version, or choose another stack from `cairn stacks`."
            check.error("package-conflict", message, check.recipe.where("packages"), fix)
    if added_packages(check.stack, mock=False) is None:
        check.skipped.append("whether `packages` resolve against the stack: `cairn lock --recipe RECIPE` finds out")


def _check_patches(check: CheckContext, locked: dict[str, str]) -> None:
    from cairn.images.patching import touched_files

    for patch in check.stack.additions.patches if check.stack.additions else ():
        where = check.recipe.where(f"patches.{patch.component}")
        if patch.component not in locked:
            fix = did_you_mean(patch.component, locked) or f"Name one of {', '.join(check.stack.versions)}."
            check.error("patch", f"{check.stack.id} has no {patch.component} to patch.", where, fix)
        elif patch.file not in check.recipe.places:
            message = f"The patch {display_path(patch.file)} does not exist."
            check.error("missing-file", message, where, "Give its path relative to the recipe.")
        else:
            try:
                touched_files(patch)
            except CairnError as problem:
                check.findings += problem.findings
    patched = " and ".join(check.recipe.patches)
    check.skipped.append(f"whether the patches apply, which a build finds out, and what they change in {patched}")


def check_additions(check: CheckContext) -> None:
    stack, recipe = check.stack, check.recipe
    if not stack.additions or not lock_path(stack).exists():
        return
    if check.unpinned == "--image" or not recipe.accelerator.has_images:
        message = "Cairn adds no `packages` or `patches` to an image that you name."
        where = recipe.where("packages" if recipe.packages else "patches")
        check.warning("own-image", message, where, "See that it has them. `cairn build --recipe` makes one that does.")
    locked = {package.name: package.version for package in load_lock(stack).for_image(stack.chip, mock=False)}
    if recipe.packages:
        _check_pins(check, locked)
    if recipe.patches:
        _check_patches(check, locked)
