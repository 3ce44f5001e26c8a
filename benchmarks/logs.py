"""Speed and memory of `cairn metrics` on big logs, beside `grep -c`.

Usage: python benchmarks/logs.py [MEGABYTES ...]    (default: 100 1000)

Each log has 1,000 steps of 100 metrics. In `chatter` they lie among model text and progress bars, as in a real log.
`steps only` is the worst case: nothing but step lines, from a run that restarts again and again.
The time is that of the whole command, start-up included, with the file in the page cache. Memory is its peak RSS.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEPS, METRICS = 1000, 100
PREFIX = "\x1b[36m(TaskRunner pid=4242)\x1b[0m "
CHATTER = (
    f"{PREFIX}Let us work step by step: the area is \\frac{{3}}{{4}} of 48, so the answer is 36. #### 36<|im_end|>\n"
    "Training Progress:  12%|█▏        | 120/1000 [1:02:03<7:35:02, 31.03s/it]\r"
    "\x1b[36m(WorkerDict pid=4250)\x1b[0m INFO 05-01 12:00:00 [worker.py:98] Sleep mode freed 31.2 GiB"
    "\x1b[32m [repeated 7x across cluster]\x1b[0m\n"
).encode()


def step_lines():
    rng = random.Random(0)
    names = ["critic/score/mean", "actor/grad_norm", *(f"timing_s/phase_{n}/mean" for n in range(METRICS - 2))]
    pairs = (" - ".join(f"{name}:{rng.random()}" for name in names) for _ in range(STEPS))
    return [f"{PREFIX}step:{step} - {text}\n".encode() for step, text in enumerate(pairs, 1)]


def write_log(path, kind, size):
    lines = step_lines()
    filler = CHATTER * (max(size // STEPS - len(lines[0]), 0) // len(CHATTER) + 1) if kind == "chatter" else b""
    with path.open("wb") as file:
        while file.tell() < size * 0.99:
            file.writelines(line + filler for line in lines)


def measure(*argv):
    """Wall seconds, CPU seconds, peak memory in MB, and the output."""
    started = time.perf_counter()
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{argv} failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, output


def main():
    print("Target: time linear in size, 50 MB/s or better at 1 GB, under 200 MB of memory.")
    print(
        f"{'log':<11}{'MB':>6}{'grep -c s':>11}{'metrics s':>11}{'ratio':>7}{'MB/s':>7}{'MB/CPU s':>10}{'peak MB':>9}"
    )
    for kind in ("chatter", "steps only"):
        for wanted in map(int, sys.argv[1:] or (100, 1000)):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "train.log")
                write_log(path, kind, wanted * 10**6)
                size, baseline = path.stat().st_size / 1e6, measure("grep", "-c", "step:", path)[0]
                wall, cpu, memory, output = measure(sys.executable, "-m", "cairn", "metrics", path)
            if f"{STEPS} steps, {METRICS} metrics".encode() not in output:
                sys.exit("The log was not read in full.")
            speeds = f"{wall / baseline:>7.0f}{size / wall:>7.0f}{size / cpu:>10.0f}"
            print(f"{kind:<11}{size:>6.0f}{baseline:>11.2f}{wall:>11.2f}{speeds}{memory:>9.0f}", flush=True)


if __name__ == "__main__":
    main()
