"""Speed and memory of `cairn metrics` and `cairn explain` on big logs, beside `grep -c`.

Usage: python benchmarks/logs.py [MEGABYTES ...]    (default: 100 1000)

`chatter` has 1,000 steps of 100 metrics among model text and progress bars, as a real log does. The others are each
command's worst case. `steps only` is nothing but those step lines, from a run that restarts again and again, and
`failing` nothing but tracebacks of HCCL timeouts. `near misses` has long lines that hold the pieces of patterns
hundreds of times and match none, and `quotations` printed prompts that are full of error texts. Each log ends in one
rank's out-of-memory error, which must be found. The time is that of the whole command, start-up included, with the file
in the page cache. Memory is its peak RSS.
`long run` is always 100,000 steps, once each. For a log of step lines alone, the floor is the MB per CPU second of only
splitting them and calling float() on each value.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEPS, METRICS, LONG_RUN = 1000, 100, 100_000
PREFIX = "\x1b[36m(TaskRunner pid=4242)\x1b[0m "
CHATTER = (
    f"{PREFIX}Let us work step by step: the area is \\frac{{3}}{{4}} of 48, so the answer is 36. #### 36<|im_end|>\n"
    "Training Progress:  12%|█▏        | 120/1000 [1:02:03<7:35:02, 31.03s/it]\r"
    "\x1b[36m(WorkerDict pid=4250)\x1b[0m INFO 05-01 12:00:00 [worker.py:98] Sleep mode freed 31.2 GiB"
    "\x1b[32m [repeated 7x across cluster]\x1b[0m\n"
).encode()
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
FLOODS = {
    "near misses": ": line 1: " * 400 + " unbound variabl Killed\n",
    "quotations": f"{PREFIX}[prompt] user\n"
    + "".join(
        f"{PREFIX}{line}\n" for line in [*TIMEOUT[-4:], "OSError: No space left on device", "ModuleNotFoundError"]
    )
    + f"{PREFIX}[response] Try again.\n{PREFIX}[ground_truth] x\n",
}
CAUSE = b"\n(WorkerDict pid=99) RuntimeError: NPU out of memory. Tried to allocate 2.00 GiB\n"
# For each command: its logs, what grep looks for, and a pattern that the output of a full reading matches.
COMMANDS = {
    "metrics": (("chatter", "steps only", "long run"), "step:", f"{{steps:,}} steps, {METRICS} metrics"),
    "explain": (("chatter", "failing", "near misses", "quotations"), "out of memory", r"\A.*\[npu-oom\]"),
}


def step_lines(steps=STEPS):
    rng = random.Random(0)
    names = ["critic/score/mean", "actor/grad_norm", *(f"timing_s/phase_{n}/mean" for n in range(METRICS - 2))]
    texts = [" - ".join(f"{name}:{rng.random()}" for name in names) for _ in range(STEPS)]
    return (f"{PREFIX}step:{step} - {texts[step % STEPS]}\n".encode() for step in range(1, steps + 1))


def write_log(path, kind, size):
    if kind == "long run":
        with path.open("wb") as file:
            file.writelines(step_lines(LONG_RUN))
        return
    if kind == "failing":
        lines = [f"\x1b[36m(WorkerDict pid={n})\x1b[0m {line}\n".encode() for n in range(100) for line in TIMEOUT]
    elif kind in FLOODS:
        lines = [FLOODS[kind].encode()] * 100
    else:
        lines = list(step_lines())
    filler = CHATTER * (max(size // STEPS - len(lines[0]), 0) // len(CHATTER) + 1) if kind == "chatter" else b""
    with path.open("wb") as file:
        while file.tell() < size * 0.99:
            file.writelines(line + filler for line in lines)
        file.write(CAUSE)


def measure(*argv):
    """Wall seconds, CPU seconds, peak memory in MB, and the output."""
    started = time.perf_counter()
    with subprocess.Popen(argv, stdout=subprocess.PIPE, encoding="utf-8") as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, output


def floor_seconds(path):
    started = time.process_time()
    with path.open("rb") as file:
        for line in file:
            list(map(float, line.partition(b"step:")[2].replace(b" - ", b":").split(b":")[2::2]))
    return time.process_time() - started


def figures(command, kind, megabytes):
    _, needle, proof = COMMANDS[command]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.log")
        write_log(path, kind, megabytes * 10**6)
        size, baseline = path.stat().st_size / 1e6, measure("grep", "-c", needle, path)[0]
        wall, cpu, memory, output = measure(sys.executable, "-m", "cairn", command, path)
        floor = f"{size / floor_seconds(path):.0f}" if kind in ("steps only", "long run") else "-"
    if not re.search(proof.format(steps=LONG_RUN if kind == "long run" else STEPS), output):
        sys.exit(f"`cairn {command}` did not read the log in full.")
    speeds = f"{wall / baseline:>7.0f}{size / wall:>7.0f}{size / cpu:>10.0f}{floor:>7}"
    return f"{size:>6.0f}{baseline:>11.2f}{wall:>9.2f}{speeds}{memory:>9.0f}"


def main():
    print("Target: time linear in size, 50 MB/s or better, under 200 MB of memory.")
    print("command  log              MB  grep -c s  cairn s  ratio   MB/s  MB/CPU s  floor  peak MB")
    for command, (kinds, _, _) in COMMANDS.items():
        for kind in kinds:
            for megabytes in [0] if kind == "long run" else map(int, sys.argv[1:] or (100, 1000)):
                print(f"{command:<9}{kind:<13}{figures(command, kind, megabytes)}", flush=True)


if __name__ == "__main__":
    main()
