"""What `cairn run` adds to a bare `docker run` of the same plan, and how `cairn runs` grows.

The trainer is a checkout that exits at once (--source), so that its own seconds of jitter do not hide the difference.
Cairn's time is all of it: start-up, check, plan, container, log, judgement and record. Medians of alternating runs.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CAIRN = [sys.executable, "-m", "cairn"]
ROUNDS = 7


def timed(argv):
    started = time.perf_counter()
    result = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - started, result


def bare_command(plan):
    words = ["docker", "run", "--rm", "--init", "--network=none", f"--shm-size={plan['shm_bytes']}"]
    words += [f"--user={os.getuid()}:{os.getgid()}", f"--workdir={plan['workdir']}"]
    words += [f"--volume={m['source']}:{m['target']}:{'ro' if m['read_only'] else 'rw'}" for m in plan["mounts"]]
    env = {**plan["env"], "PYTHONPATH": ":".join(plan["python_path"])}
    words += [f"--env={name}={value}" for name, value in env.items()]
    return [*words, plan["image"], *plan["launcher"], *plan["argv"]]


def launch_overhead(folder):
    trainer = folder / "checkout/verl/trainer"
    trainer.mkdir(parents=True)
    for name, text in {"../__init__.py": "", "__init__.py": "", "main_ppo.py": "print('reached')"}.items():
        (trainer / name).write_text(text)
    words = ["dapo_qwen3_8b", "--mock", "--runtime=docker", f"--source=verl={folder / 'checkout'}", "--json"]
    words += ["--env=CAIRN_MOCK_FORK=0"]
    first = json.loads(timed([*CAIRN, "run", *words])[1].stdout)  # builds the image and the tiny model
    plan = json.loads(timed([*CAIRN, "show", *words])[1].stdout.replace("RUN_ID", first["id"]))
    ours, bare = [], []
    for _ in range(ROUNDS):
        for times, argv in ((ours, [*CAIRN, "run", *words]), (bare, bare_command(plan))):
            seconds, result = timed(argv)
            if "reached" not in result.stdout + result.stderr:
                sys.exit(result.stderr)
            times.append(seconds)
    ours, bare = statistics.median(ours), statistics.median(bare)
    print(f"cairn run {ours:.2f} s, docker run {bare:.2f} s: {ours - bare:.2f} s more (target: at most 1.5 s)")
    return Path(first["dir"])


def listing(folder, model_run):
    seconds = {}
    for count in (100, 1000):
        root = folder / f"root-{count}"
        for number in range(count):
            (root / "runs" / f"run-{number}").mkdir(parents=True)
            shutil.copy(model_run / "run.json", root / "runs" / f"run-{number}")
        seconds[count] = statistics.median(timed([*CAIRN, "runs", f"--data-path={root}"])[0] for _ in range(3))
    ratio = seconds[1000] / seconds[100]
    print(f"cairn runs: {seconds[100]:.2f} s for 100, {seconds[1000]:.2f} s for 1,000: {ratio:.1f}x (linear: 10x)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DATA_PATH"] = f"{scratch}/data"
        listing(Path(scratch), launch_overhead(Path(scratch)))
