from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from pathlib import Path

import psutil

from cairn.findings import Finding, warning
from cairn.paths import expand_home
from cairn.runtimes import isolation
from cairn.runtimes.base import GRACE_SECONDS, Exit, Handle, node_environment
from cairn.runtimes.local_shim import kill_all
from cairn.runtimes.plan import Plan

_MARK = "CAIRN_JOB"
_SHIM = "cairn.runtimes.local_shim"
# A mock run is as sealed as a container; a real one needs the CANN settings of the pod that it runs in.
_KEPT_FOR_MOCK = ("PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "OPENBLAS_CORETYPE")


def _is_shim(argv: Sequence[str]) -> bool:
    """Recognise a shim by its package: a run may outlive the release that started it."""
    return len(argv) == 3 and argv[2].startswith("cairn.runtimes.")


def exposure() -> Finding | None:
    """Return what stays exposed, if this machine denies a network namespace."""
    if subprocess.run([sys.executable, "-I", "-S", isolation.__file__], capture_output=True).returncode == 0:
        return None
    message = (
        "Network namespaces are denied here, so this run relies on loopback settings. Ray and gloo stay on "
        "loopback, where other users of this machine can reach them; torch's rendezvous store listens on every "
        "interface and asks the DNS resolver for names."
    )
    return warning("not-isolated", message, fix="Use Docker, or allow unprivileged user namespaces.")


def process_environment(plan: Plan, python: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not plan.mock or name in _KEPT_FOR_MOCK}
    inherited["PATH"] = os.pathsep.join([str(python.parent), inherited.get("PATH", os.defpath)])
    if not plan.mock:  # the plan moves HOME, and with it `pip install --user` packages
        inherited.setdefault("PYTHONUSERBASE", str(expand_home("~") / ".local"))
    return {**inherited, **node_environment(plan, 0, inherited)}


def run_attached(plan: Plan, python: Path, isolate: bool) -> int:
    isolation.adopt_orphans()
    env, first = process_environment(plan, python), isolation.leave_network if isolate else None
    try:
        return subprocess.run(plan.command(0), env=env, cwd=plan.workdir, preexec_fn=first).returncode
    finally:
        kill_all(lambda: psutil.Process().children(recursive=True))


class LocalJob:
    def __init__(self, handle: Handle, python: Path | None = None, isolate: bool = False) -> None:
        self.handle, self.python, self.isolate = handle, python, isolate
        self.state = handle.scratch / f".exit-{handle.token}"
        self._shim: psutil.Process | None = None

    def start(self, plan: Plan, secrets: Mapping[str, str]) -> None:
        python = self.python or Path(sys.executable)
        self.state.write_text(" " * 256)
        program, *arguments = plan.command(0)
        spec = {
            "argv": [str(python) if program in ("python", "python3") else program, *arguments],
            "env": {**process_environment(plan, python), **secrets, _MARK: self.handle.token},
            "workdir": plan.workdir,
            "isolate": self.isolate,
            "log": str(self.handle.logs[0]),
            "offset": self.handle.offsets[0],
            "secrets": list(secrets.values()),
            "state": str(self.state),
            "grace": GRACE_SECONDS,
        }
        shim = psutil.Popen(
            [sys.executable, "-m", _SHIM],
            env={**os.environ, _MARK: self.handle.token},
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._shim = shim
        with shim.stdin as pipe:
            pipe.write(json.dumps(spec).encode())

    def follow(self) -> None:
        """Do nothing: the shim writes the log."""

    def _marked(self) -> list[psutil.Process]:
        processes = psutil.process_iter(["environ", "cmdline"])
        return [p for p in processes if (p.info["environ"] or {}).get(_MARK) == self.handle.token]

    def _living_shim(self) -> psutil.Process | None:
        self._shim = self._shim or next((p for p in self._marked() if _is_shim(p.info["cmdline"] or ())), None)
        with contextlib.suppress(psutil.NoSuchProcess):
            if self._shim and self._shim.is_running() and self._shim.status() != psutil.STATUS_ZOMBIE:
                return self._shim
        return None

    def exits(self) -> list[Exit | None]:
        if self._living_shim():
            return [None]
        try:
            outcome = json.loads(self.state.read_text())
        except (OSError, ValueError):
            return [Exit(None)]
        if number := outcome.get("log_errno"):
            raise OSError(number, os.strerror(number), str(self.handle.logs[0]))
        ended = datetime.fromtimestamp(self.state.stat().st_mtime, timezone.utc)
        return [Exit(outcome["code"], ended=ended.isoformat(timespec="seconds"))]

    def close(self) -> None:
        if shim := self._living_shim():
            with contextlib.suppress(psutil.Error):
                shim.terminate()
            deadline = time.monotonic() + GRACE_SECONDS + 40
            while self._living_shim() and time.monotonic() < deadline:  # `wait` would not count a zombie as ended
                time.sleep(0.02)
        kill_all(self._marked)  # finds something only if the shim itself was killed
        self.state.unlink(missing_ok=True)
