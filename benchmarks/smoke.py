"""Mock runs of the shipped recipes in turn, and the most that sharing work between them could save.

Usage: python benchmarks/smoke.py [RECIPE ...]    (default: all; needs an idle machine)

Images are built first. The data root starts empty, as in a CI job, so the runs generate their tiny models too. There
are two ways to share. One container for all runs would save each its start and imports, which are timed after the run.
Runs side by side would fill the idle cores, so their floor is the share of the time in which the cores are busy.
"""

import os
import subprocess
import sys
import tempfile
import time

import psutil
from mock_run import ONLY_IMPORTS

from cairn.recipe import shipped_recipes


def cairn(*words):
    """The seconds that the command took, and those in which an average core was busy."""
    started, idle = time.monotonic(), psutil.cpu_times().idle
    result = subprocess.run([sys.executable, "-m", "cairn", *words], capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"cairn {' '.join(words)} failed:\n{result.stderr[-3000:]}")
    seconds = time.monotonic() - started
    return seconds, seconds - (psutil.cpu_times().idle - idle) / os.cpu_count()


def main(recipes):
    for recipe in recipes:
        cairn("build", "--mock", "--recipe", recipe)
    rows = []
    with tempfile.TemporaryDirectory() as root:
        for recipe in recipes:
            words = (recipe, "--mock", "--runtime=docker", f"--data-path={root}")
            rows.append((*cairn("run", *words, "--quiet"), cairn("shell", *words, f"--command={ONLY_IMPORTS}")[0]))
            print("{:36} {:5.1f} s, cores busy {:5.1f} s, start and imports {:4.1f} s".format(recipe, *rows[-1]))
    seconds, busy, starts = map(sum, zip(*rows, strict=True))
    print(f"{len(recipes)} recipes in turn: {seconds:.0f} s; {os.cpu_count()} cores, load {os.getloadavg()[1]:.1f}")
    print(f"  floor with one container for all: {1 - (starts - starts / len(rows)) / seconds:.2f} of it; target 0.70")
    print(f"  floor side by side:               {busy / seconds:.2f} of it")


if __name__ == "__main__":
    main(sys.argv[1:] or list(shipped_recipes()))
