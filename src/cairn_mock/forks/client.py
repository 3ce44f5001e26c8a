"""The process that Ray or the launcher started. It runs before any import of theirs, so it imports little."""

# ruff: noqa: PTH109, PTH208
from __future__ import annotations

import json
import os
import signal
import socket
import struct
import sys

SOCKET_VARIABLE = "CAIRN_MOCK_FORK_SOCKET"
READY_VARIABLE = "CAIRN_MOCK_FORK_READY"  # set in each fork, and so in what it starts
NUMBER = struct.Struct("i")

_SCRIPTS = ("/ray/_private/workers/default_worker.py", "/ray/_private/workers/setup_worker.py", "/with_mindspeed.py")
_MODULES = ("verl.", "cairn_mock.fixture", "cairn_mock.probe.", "cairn_mock.servers.")
_SLIMES_PROGRAMS = ("train", "train_async")
_RAYS_HELPERS = (
    "/ray/autoscaler/_private/monitor.py",
    "/ray/autoscaler/v2/monitor.py",
    "/ray/_private/log_monitor.py",
    "/ray/_private/runtime_env/agent/main.py",
    "/ray/dashboard/agent.py",
    "/ray/dashboard/dashboard.py",
)


def wants_fork(command: list[str]) -> bool:
    """Tell whether `python COMMAND...` is one of the processes that import the heavy libraries."""
    if command[:1] == ["-m"]:
        return len(command) > 1 and (command[1].startswith(_MODULES) or command[1] in _SLIMES_PROGRAMS)
    # Ray gives its helpers 15 seconds, so they must not wait for a server that is still importing.
    helpers = _RAYS_HELPERS if READY_VARIABLE in os.environ else ()
    return bool(command) and command[0].endswith((*_SCRIPTS, *helpers))


def run_in_fork() -> None:
    """Let a fork do this process's work and exit as it did. Return if the process should run by itself."""
    command = sys.orig_argv[1:]
    if command[:1] == ["-u"]:
        del command[0]
    address = os.environ.get(SOCKET_VARIABLE)
    if not address or not wants_fork(command):
        return
    files = _open_files()
    request = {
        "command": command,
        "env": dict(os.environ),
        "cwd": os.getcwd(),
        "files": files,
        "leads_group": os.getpgrp() == os.getpid(),
    }
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(address)
            body = json.dumps(request).encode()
            socket.send_fds(server, [NUMBER.pack(len(body))], files)
            server.sendall(body)
            pid = _receive_number(server)
        except OSError:
            return
        os._exit(_wait(server, pid, files))


def _open_files() -> list[int]:
    numbers = [int(name) for name in os.listdir("/proc/self/fd")]
    return [number for number in numbers if os.path.lexists(f"/proc/self/fd/{number}")]  # less the listing's own


def _wait(server: socket.socket, pid: int, files: list[int]) -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, frame: os.kill(pid, received))
    for file in files:
        os.close(file)  # a pipe must end when the fork closes it
    try:
        return _receive_number(server)
    except OSError:
        return 1


def _receive_number(server: socket.socket) -> int:
    data = server.recv(NUMBER.size, socket.MSG_WAITALL)
    if len(data) < NUMBER.size:
        raise ConnectionError("the fork server has ended")
    return int(NUMBER.unpack(data)[0])
