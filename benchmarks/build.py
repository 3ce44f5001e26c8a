"""What a build costs when little has changed, beside building every layer. Needs Docker and the package index.

    python benchmarks/build.py [--stand-in]

By default it measures the mock image of the 8.x verl stack. It replaces that image's layers with new builds of them.
"""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cairn.places import IMAGES
from cairn.stack import host_arch


def main() -> None:
    variant = "--stand-in" if "--stand-in" in sys.argv else "--mock"
    with tempfile.TemporaryDirectory() as folder:
        stacks = Path(folder, "stacks")
        shutil.copytree(IMAGES, stacks)

        def cairn(*words: str, own_matrix: bool = False) -> tuple[float, list[dict[str, str]]]:
            environment = os.environ | ({"CAIRN_STACKS": str(stacks)} if own_matrix else {})
            command = [sys.executable, "-m", "cairn", *words, "--cann", "8.x", "--json"]
            started = time.monotonic()
            answer = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True)
            seconds = time.monotonic() - started
            return seconds, [layer for layer in json.loads(answer.stdout).get("layers", ()) if layer["built"]]

        cairn("build", variant)  # fills the cache, so that no figure holds a download
        everything, layers = cairn("build", variant, "--rebuild")
        nothing = statistics.median(cairn("build", variant)[0] for _ in range(5))

        # The index's one other release of verl that fits this row.
        matrix = stacks / "stacks.yaml"
        matrix.write_text(matrix.read_text().replace("verl: 0.8.0", "verl: 0.8.0.dev0", 1))
        cairn("lock", "--arch", host_arch(), own_matrix=True)
        repinned, rebuilt = cairn("build", variant, own_matrix=True)
        subprocess.run(["docker", "rmi", *(layer["tag"] for layer in rebuilt)], stdout=subprocess.DEVNULL, check=True)

    print(f"All {len(layers)} layers (baseline)  {everything:7.1f} s")
    print(f"After a change of verl's pin  {repinned:7.1f} s  {repinned / everything:.3f} of the baseline")
    print(f"  rebuilt: {', '.join(layer['name'] for layer in rebuilt)}")
    print(f"Nothing to do (median of 5)   {nothing:7.2f} s  {nothing / everything:.4f} of the baseline")


if __name__ == "__main__":
    main()
