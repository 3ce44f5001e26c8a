"""Time and peak memory of `cairn run RECIPE --mock` with the image built, beside the plain trainer command.

Usage: python benchmarks/mock_run.py [RECIPE [ROUNDS]]    (default: dapo_qwen3_8b 3)

The baseline is the same command in the same image, under bare `docker run` and with the fork server off, so that it has
the stand-ins and compiled bytecode alone. The two take turns, and the figures are medians. Memory is the proportional
set size summed over all of a run's processes, Cairn's own included: a shared page counts once. Reading it takes root.
The floor is a mock shell whose one fork does nothing: it has the container's start and end, and the imports.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

SAMPLE_SECONDS = 1.0
ONLY_IMPORTS = "python -m cairn_mock.fixture"  # a fork, with no stage to generate


def memory(launched, marker):
    """Of the launched process, and of every process that works in the run's folder or descends from one."""
    roots = [p for p in psutil.process_iter(["cwd"]) if marker in (p.info["cwd"] or "") or p.pid == launched]
    total, processes = 0, set(roots)
    for root in roots:
        with contextlib.suppress(psutil.NoSuchProcess):
            processes.update(root.children(recursive=True) if root.ppid() not in {p.pid for p in roots} else ())
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total


def measure(command, marker):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        start, peak = time.monotonic(), 0
        process = subprocess.Popen(command, stdout=output, stderr=log)
        while process.poll() is None:
            peak = max(peak, memory(process.pid, marker))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLE_SECONDS)
        seconds = time.monotonic() - start
        output.seek(0)
        log.seek(0)
        if process.returncode:
            sys.exit(f"{command[:6]} failed:\n{log.read()[-3000:]}")
        return seconds, peak / (1 << 30), output.read()


def plain_command(folder):
    """What Cairn ran, read from its record, from the first step again."""
    shutil.rmtree(folder / "checkpoints")
    record = json.loads((folder / "run.json").read_text())
    words = ["docker", "run", "--rm", "--init", "--network=none", "--shm-size=2g", f"--user={os.getuid()}"]
    words += [f"--volume={m['source']}:{m['target']}:{'ro' if m['read_only'] else 'rw'}" for m in record["mounts"]]
    words += [f"--env={name}={value}" for name, value in (record["env"] | {"CAIRN_MOCK_FORK": "0"}).items()]
    run = next(mount["target"] for mount in record["mounts"] if Path(mount["source"]) == folder)
    return [*words, f"--workdir={run}/work", record["image"]["id"], "python", "-m", "cairn_mock", "--", *record["argv"]]


def main(recipe="dapo_qwen3_8b", rounds="3"):
    with tempfile.TemporaryDirectory() as root:
        # A name of its own tells this benchmark's processes from those of other runs.
        name = f"bench_{os.getpid()}"
        Path(root, f"{name}.yaml").write_text(f"version: 1\nextends: {recipe}\n")
        words = [f"{root}/{name}.yaml", "--mock", "--runtime", "docker", "--data-path", f"{root}/data"]
        cairn = [sys.executable, "-m", "cairn", "run", *words, "--mock-nodes", "1", "--quiet", "--json"]
        shell = [sys.executable, "-m", "cairn", "shell", *words, "--command", ONLY_IMPORTS]
        subprocess.run(
            [sys.executable, "-m", "cairn", "build", "--mock", "--cann", "8.x"], check=True, capture_output=True
        )
        results = {"first run, with the fixture": [measure(cairn, name)], "cairn run --mock": [], "plain command": []}
        for _ in range(int(rounds)):
            results["cairn run --mock"].append(run := measure(cairn, name))
            results["plain command"].append(measure(plain_command(Path(json.loads(run[2])["dir"])), name))
        results["floor: start and imports"] = [measure(shell, name) for _ in range(int(rounds))]
    print(f"{recipe}, {os.cpu_count()} cores, load {os.getloadavg()[1]:.1f}")
    base_seconds, base_memory = (median(result[part] for result in results["plain command"]) for part in (0, 1))
    for label, runs in results.items():
        seconds, gibibytes = (median(result[part] for result in runs) for part in (0, 1))
        ratios = f"{seconds / base_seconds:.2f} of the time, {gibibytes / base_memory:.2f} of the memory"
        print(f"{label:28} {seconds:5.1f} s {gibibytes:5.2f} GiB   {ratios}")
    print("target for `cairn run --mock`: at most 0.30 of the time and 1.00 of the memory, and under 6 GiB")


if __name__ == "__main__":
    main(*sys.argv[1:])
