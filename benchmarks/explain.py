"""Speed and memory of `cairn explain` on big logs, beside `grep -c`.

Usage: python benchmarks/explain.py [MEGABYTES ...]    (default: 100 1000)

`chatter` is the healthy log of logs.py: steps among model text and progress bars. `failing` is the worst case:
nothing but tracebacks of HCCL timeouts. Each ends in one rank's out-of-memory error, which must be found.
The time is that of the whole command, start-up included, with the file in the page cache. Memory is its peak RSS.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from logs import write_log

FRAME = [
    '  File "/opt/venv/lib/python3.11/site-packages/torch/nn/modules/module.py", line 1775, in _call',
    "    call()",
]
TIMEOUT = [
    "Traceback (most recent call last):",
    *FRAME * 10,
    "RuntimeError: OPS function error: HcclAllreduce, error code is 6",
    "EI0006: [PID: 4250] Getting socket times out. Reason: Remote Rank did not send the data in time.",
]
CAUSE = b"\n(WorkerDict pid=99) RuntimeError: NPU out of memory. Tried to allocate 2.00 GiB\n"


def write(path, kind, size):
    if kind == "chatter":
        write_log(path, kind, size)
    else:
        block = "".join(
            f"\x1b[36m(WorkerDict pid={n})\x1b[0m {line}\n" for n in range(100) for line in TIMEOUT
        ).encode()
        with path.open("wb") as file:
            file.writelines(block for _ in range(size // len(block)))
    with path.open("ab") as file:
        file.write(CAUSE)


def measure(*argv):
    """Wall seconds, CPU seconds, peak memory in MB, and the first line of the output."""
    started = time.perf_counter()
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        first = process.stdout.read().partition(b"\n")[0]
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, first


def main():
    print("Target: time linear in size, 50 MB/s or better, under 200 MB of memory.")
    print(f"{'log':<9}{'MB':>6}{'grep -c s':>11}{'explain s':>11}{'ratio':>7}{'MB/s':>7}{'MB/CPU s':>10}{'peak MB':>9}")
    for kind in ("chatter", "failing"):
        for wanted in map(int, sys.argv[1:] or (100, 1000)):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "train.log")
                write(path, kind, wanted * 10**6)
                size, baseline = path.stat().st_size / 1e6, measure("grep", "-c", "out of memory", path)[0]
                wall, cpu, memory, first = measure(sys.executable, "-m", "cairn", "explain", path)
            if b"[npu-oom]" not in first:
                sys.exit("The cause was not found.")
            speeds = f"{wall / baseline:>7.0f}{size / wall:>7.0f}{size / cpu:>10.0f}"
            print(f"{kind:<9}{size:>6.0f}{baseline:>11.2f}{wall:>11.2f}{speeds}{memory:>9.0f}", flush=True)


if __name__ == "__main__":
    main()
