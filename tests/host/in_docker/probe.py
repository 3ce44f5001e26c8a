"""Stands in for the trainer: writes down the devices, mounts, user and environment that it sees.

With PROBE_WAIT=1 it then stays until a file named `go` appears beside its report.
"""

import json
import os
import stat
import subprocess
import sys
import time
from pathlib import Path

if sys.argv[1] == "-c":  # Cairn's own questions to the image
    os.execv(sys.executable, [sys.executable, *sys.argv[1:]])

rank = os.environ.get("CAIRN_NODE_RANK", "0")
mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
status = dict(line.partition(":")[::2] for line in Path("/proc/self/status").read_text().splitlines())
board = subprocess.run("npu-smi info -t board -i 1", shell=True, capture_output=True, text=True)
shared_memory = os.statvfs("/dev/shm")
report = {
    "argv": sys.argv[1:],
    "devices": sorted(
        path.name
        for path in Path("/dev").iterdir()
        if path.name.startswith(("davinci", "devmm", "hisi"))
        and stat.S_ISCHR(path.stat().st_mode)
        and os.access(path, os.R_OK | os.W_OK)
    ),
    "mounts": {fields[1]: fields[3][:2] for fields in mounts},
    "inputs": {str(p): p.stat().st_size for top in ("weights", "gsm8k") for p in Path("/cairn/data", top).rglob("*")},
    "user": [os.getuid(), os.getgid()],
    "groups": os.getgroups(),
    "capabilities": int(status["CapBnd"], 16),
    "shared_memory": shared_memory.f_blocks * shared_memory.f_frsize,
    "board": board.stdout,
    "env": dict(os.environ),
}
Path(f"probe-{rank}.tmp").write_text(json.dumps(report))
Path(f"probe-{rank}.tmp").rename(f"probe-{rank}.json")
deadline = time.monotonic() + 300
while os.environ.get("PROBE_WAIT") and not (rank == "0" and Path("go").exists()) and time.monotonic() < deadline:
    time.sleep(0.1)
