"""Runs smoke tests that need no device: a layer's own while it is built, and every layer's on the final image.

In a finished image, `python /opt/cairn/smoke.py` runs them all again.
"""

from __future__ import annotations

import json
import os
import platform
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

KEPT = Path("/opt/cairn")


def without_driver() -> dict[str, str]:
    """The environment with CANN's stub libraries last on the path. At run time they could hide the driver."""
    arch, environment = platform.machine(), dict(os.environ, TORCH_DEVICE_BACKEND_AUTOLOAD="0")
    stubs = Path(os.environ.get("ASCEND_HOME_PATH", "/nonexistent"), f"{arch}-linux/devlib")
    folders = [os.environ.get("LD_LIBRARY_PATH"), *(str(f) for f in (stubs / "linux" / arch, stubs) if f.is_dir())]
    return environment | {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}


def check(folder: Path) -> None:
    layer = json.loads((folder / "layer.json").read_text())
    print(f"Smoke test of {layer['name']}", flush=True)
    for name, locked in layer["versions"].items():
        found = next((dist.version for dist in metadata.distributions(name=name)), "missing")
        if found.partition("+")[0] != locked.partition("+")[0]:
            sys.exit(f"error: {name} is {found}, and the lock says {locked}")
    if subprocess.call([sys.executable, "-B", folder / "smoke.py"], env=without_driver(), cwd=folder):
        sys.exit(f"The smoke test of {layer['name']} failed")


def main() -> None:
    context, layers = Path(__file__).resolve().parent.parent, KEPT / "layers"
    if (context / "layer.json").exists():
        layer = json.loads((context / "layer.json").read_text())
        layers.mkdir(parents=True, exist_ok=True)
        own = layers / f"{len(list(layers.iterdir()))}-{layer['name']}"
        own.mkdir()
        shutil.copyfile(context / "layer.json", own / "layer.json")
        shutil.copyfile(context / "smoke.py", own / "smoke.py")
        shutil.copyfile(__file__, KEPT / "smoke.py")
        if not layer["tests_all"]:
            return check(own)
    for folder in sorted(layers.iterdir()):
        check(folder)


if __name__ == "__main__":
    main()
