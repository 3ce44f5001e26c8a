"""What the stacks and their locks say of a package that a traceback names."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from cairn.stack import Stack, all_stacks
from cairn.stack.package_tables import imports_table
from cairn.stack.stack import lock_path

if TYPE_CHECKING:
    from cairn.recipe import Recipe

# These modules are shared by several packages, or their packages are in no lock.
_PACKAGES = {"megatron": "megatron-core", "triton": "triton-ascend", "google": "protobuf", "sklearn": "scikit-learn"}
_PACKAGES |= {"megatron.bridge": "megatron-bridge", "pkg_resources": "setuptools", "cv2": "opencv-python-headless"}


@functools.cache
def _packages() -> Mapping[str, str]:
    return {module: package for package, modules in imports_table().items() for module in modules} | _PACKAGES


def package_of(module: str) -> str:
    top, *inner = module.split(".")
    return _packages().get(".".join([top, *inner[:1]])) or _packages().get(top) or top.replace("_", "-").lower()


@functools.cache
def _versions(stack: Stack) -> Mapping[str, str]:
    lock = lock_path(stack)
    locked = json.loads(lock.read_bytes())["packages"] if lock.exists() else ()
    return {**{package["name"]: package["version"] for package in locked}, **stack.versions}


def _stacks(trainer: str, recipe: Recipe | None) -> list[Stack]:
    from cairn.recipe import stack_for

    return [stack_for(recipe)] if recipe else [stack for stack in all_stacks() if stack.trainer == trainer]


def pinned(package: str, trainer: str, recipe: Recipe | None) -> str:
    """Return the package's version in the recipe's stack, or else in any stack, the trainer's newest first."""
    stacks = [*_stacks(trainer, recipe)[::-1], *([] if recipe else all_stacks())]
    return next(filter(None, (_versions(stack).get(package) for stack in stacks)), "")


def pairings(packages: Sequence[str], trainer: str, recipe: Recipe | None) -> str:
    """Return a sentence that says which versions of these packages go together, or nothing."""
    rows = [_versions(stack) for stack in _stacks(trainer, recipe)]
    known = [package for package in dict.fromkeys(packages) if any(package in row for row in rows)]
    if len(known) == 1 and "" in packages and trainer not in known:
        known.insert(0, trainer)
    pairs = [" with ".join(f"{name} {row[name]}" for name in known) for row in rows if {*known} <= row.keys()]
    if len(known) < 2 or not pairs:
        return ""
    if recipe:
        return f"This recipe's stack has {pairs[0]}."
    return f"Cairn's stacks have {'; '.join(list(dict.fromkeys(pairs))[-3:])}."
