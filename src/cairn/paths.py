"""Where Cairn's own files are: shipped data, the per-user cache, and the data root."""

from __future__ import annotations

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = _PACKAGE.parent.parent
_SHIPPED = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _CHECKOUT

IMAGES = _SHIPPED / "images"
RECIPES = _SHIPPED / "recipes"
SCHEMAS = _SHIPPED / "schema"
REQUIREMENTS = _SHIPPED / "requirements" / "core.txt"  # Cairn's own, locked
# Code for containers is copied as files and never imported here.
MOCK_PACKAGE = _PACKAGE.parent / "cairn_mock"
NODE_PACKAGE = _PACKAGE.parent / "cairn_node"
DATA_PREFIX = "/cairn/data"  # the data root, as a container sees it
CODE_PREFIX = "/cairn/code"  # the run's copy of the user's code
RUN_RECORD = "run.json"
SUPERVISOR_LOCK = ".supervisor"  # in a folder that claims devices: the claim counts while this is locked


def expand_home(path: str | Path) -> Path:
    """Expand ~ as a shell does: an unknown ~user stays as it is, where `Path.expanduser` raises."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def cache_dir() -> Path:
    if chosen := os.environ.get("CAIRN_CACHE"):
        return expand_home(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or expand_home("~") / ".cache") / "cairn"


def data_root(chosen: str | Path | None = None) -> Path:
    """Return the root of weights, data, caches and runs: --data-path, else $DATA_PATH, else ../verlData."""
    return expand_home(chosen or os.environ.get("DATA_PATH") or "../verlData").resolve()


def display_path(path: Path) -> str:
    """Return a path as short as it can be while it still leads there from the working directory."""
    try:
        return str(path.absolute().relative_to(Path.cwd()))
    except (ValueError, OSError):
        return str(path)
