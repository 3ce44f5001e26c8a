"""The names under which packages are imported. `cairn tables --imports` reads them from the locked wheels."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from cairn.images.lock import load_lock
from cairn.stack import Stack
from cairn.stack.package_tables import imports_table
from cairn.stack.stack import lock_path

# These come from git or with CANN, so no wheel tells.
_WITHOUT_WHEEL = {"transformer-engine-npu": ["transformer_engine"], "triton-ascend": ["triton"]}
_WITHOUT_WHEEL |= {"antlr4-python3-runtime": ["antlr4"]}
_CANN = ("acl", "te", "tbe", "hccl", "auto_tune", "schedule_search", "opc_tool", "op_gen", "llm_datadist", "pip")


@functools.cache
def _table() -> Mapping[str, list[str]]:
    return imports_table() | _WITHOUT_WHEEL


def usual_name(package: str) -> str:
    return package.replace("-", "_")


def import_names(package: str) -> list[str]:
    return _table().get(package, [usual_name(package)])


def added_packages(stack: Stack, mock: bool) -> list[Mapping[str, Any]] | None:
    """Return what the recipe's `packages` add to an image, or None before they have been resolved."""
    from cairn.images.layers import packages_pin
    from cairn.images.pins import pins_for

    if not (pin := packages_pin(stack, mock)):
        return []
    resolved = pins_for(stack).get(pin.key)
    return list(resolved["mock" if mock else "device"]) if resolved else None


def modules_of(stack: Stack, mock: bool) -> dict[str, str]:
    """Map each top-level module of an image to a package that has it, as far as that is known."""
    locked = load_lock(stack).for_image(stack.chip, mock) if lock_path(stack).exists() else ()
    names = [*(() if mock else stack.versions), *(package.name for package in locked)]
    found = dict.fromkeys(() if mock else _CANN, "cann")
    found |= {module: name for name in names for module in import_names(name)}
    return found | {module: each["name"] for each in added_packages(stack, mock) or () for module in each["imports"]}
