"""What vLLM and transformers accept, and how packages are imported. `cairn tables` asks the packages themselves."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cairn.paths import IMAGES
from cairn.stack.stack import Stack

IMPORTS_TABLE = IMAGES / "tables" / "imports.json"


def table_path(stack: Stack, package: str) -> Path:
    """Return the table beside the stack's matrix if there is one, else the shipped one."""
    name = f"tables/{package}-{stack.versions.get(package)}.json"
    return IMAGES / name if (IMAGES / name).exists() and not (stack.folder / name).exists() else stack.folder / name


def package_table(stack: Stack, package: str) -> Mapping[str, Any] | None:
    return _read(table_path(stack, package))


def imports_table() -> dict[str, list[str]]:
    """Map each locked package that is not imported by its own name to its top-level modules."""
    return dict(json.loads(IMPORTS_TABLE.read_bytes())["imports"])


@functools.cache
def _read(path: Path) -> Mapping[str, Any] | None:
    return json.loads(path.read_bytes()) if path.exists() else None
