"""Finds the Python that the local environment is made from."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from cairn import places, terminal
from cairn.findings import MachineError, error
from cairn.images import settings, store


def find_python(version: str) -> Path:
    """A CPython of that version: this one, one that is installed, or one that uv or conda can get into the cache."""
    own = places.cache_dir() / "pythons"
    installed = [Path(sys.base_prefix), own / version]
    pyenv = Path(os.environ.get("PYENV_ROOT") or settings.home() / ".pyenv")
    installed += sorted(pyenv.glob(f"versions/{version}.*"))
    for prefix in installed:
        if (python := prefix / "bin" / f"python{version}").exists():
            return python

    def ask(*command: str | Path, **variables: str) -> str | None:
        environment = settings.tool_environment() | variables
        answer = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        return None if answer.returncode else answer.stdout.strip()

    uv, private = settings.uv_program(), {"UV_PYTHON_INSTALL_DIR": str(own)}
    find = (uv, "python", "find", "--system", "--no-project", f"cpython@{version}")
    if found := ask(*find) or ask(*find, **private):
        return Path(found)
    with store.exclusive(str(own)), terminal.working(f"Getting Python {version}"):
        if ask(uv, "python", "install", "--no-bin", version, **private) is not None and (
            found := ask(*find, **private)
        ):
            return Path(found)
        for conda in filter(shutil.which, ("micromamba", "mamba", "conda")):
            channel = ("--override-channels", "--channel", "conda-forge")
            if ask(conda, "create", "--yes", "--prefix", own / version, *channel, f"python={version}") is not None:
                return own / version / "bin" / f"python{version}"
    fix = f"Put python{version} on PATH (your system's package, pyenv or conda), or use --runtime docker."
    raise MachineError(error("no-python", f"A local mock run needs Python {version}, and none can be had.", fix=fix))
