"""The mock image's packages as a virtual environment on this machine, for runs with no Docker and no root.

Each layer is an environment of its own that sees its parent's packages. None changes once made, so stacks share the
large ones, and a new copy of the mock device disturbs no run that uses the old.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from cairn import places, terminal
from cairn.files import write_atomically
from cairn.findings import MachineError, error
from cairn.images import context, settings, store
from cairn.images.build import failed_layer, require_current_lock
from cairn.images.layers import BuildPlan, Layer
from cairn.images.lock import digest_of
from cairn.images.pins import Pins, read_pins, save_pins


@store.in_use()
def ensure(plan: BuildPlan) -> Path:
    if sys.platform != "linux":
        raise MachineError(error("no-linux", "The local runtime needs Linux.", fix="Use --runtime docker."))
    require_current_lock(plan)
    pins, parent = package_pins(plan), None
    for layer in plan.layers[1:]:  # This machine takes the base's place.
        key = digest_of([parent and parent.name, layer.tag, [pins[pin.key] for pin in layer.open_pins]])
        folder = places.cache_dir() / "environments" / f"{layer.name}-{key[:12]}"
        if not _is_ready(folder):
            with store.exclusive(str(folder), f"Waiting for another installation of {layer.name}"):
                if not _is_ready(folder):
                    _make(plan, layer, pins, parent, folder)
        parent = folder
    assert parent is not None
    return parent / "bin" / "python"


def package_pins(plan: BuildPlan) -> Pins:
    """The environment's closed pins: cairn.lock's, else those that this cache was filled with, else new ones."""
    known, pins = read_pins(), {}
    for pin in (pin for pin in plan.open_pins if pin.package):
        remembered = places.cache_dir() / "environments" / f"pin-{digest_of(pin.key)[:12]}.json"
        with store.exclusive(str(remembered)):
            if pin.key not in known and remembered.exists():
                known[pin.key] = json.loads(remembered.read_text())
            elif pin.key not in known:
                known[pin.key] = context.close_package(plan, pin)
                save_pins({pin.key: known[pin.key]})
            if not remembered.exists():
                remembered.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(remembered, json.dumps(known[pin.key]))
        pins[pin.key] = known[pin.key]
    return pins


def _is_ready(folder: Path) -> bool:
    return (folder / "ready").exists() and (folder / "bin" / "python").exists()  # The link dies with its Python.


def _make(plan: BuildPlan, layer: Layer, pins: Pins, parent: Path | None, folder: Path) -> None:
    python = (parent / "bin" / "python").resolve() if parent else find_python(plan.python)
    site = Path("lib", f"python{plan.python}", "site-packages")
    log = places.cache_dir() / "logs" / f"environment-{folder.name}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(folder, ignore_errors=True)  # what an interrupted try left
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "UV_"))}

    with store.scratch() as files, log.open("w") as output:

        def run(*command: str | Path) -> None:
            if subprocess.call(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment, cwd=files
            ):
                raise failed_layer(layer, log)

        context.stage_layer(plan, layer, pins, files)
        with terminal.working(f"Installing {layer.name}"):
            # Relocatable scripts run the Python beside them, so a copy belongs to the environment that it is in.
            run(settings.uv_program(), "venv", "--relocatable", "--no-config", "--offline", "--python", python, folder)
            if parent:
                (folder / site / "parent.pth").write_text(f"import site; site.addsitedir({str(parent / site)!a})\n")
                for script in (parent / "bin").iterdir():
                    if not (folder / "bin" / script.name).exists() and script.is_file():
                        shutil.copy(script, folder / "bin")
            run(folder / "bin" / "python", "-B", "common/install.py")
            run(folder / "bin" / "python", "-B", "smoke.py")
    write_atomically(folder / "ready", layer.tag)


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
