"""The fork server: `python -m cairn_mock.forks LISTENER_FD`. It has one thread, so forking it is safe."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import json
import os
import runpy
import select
import signal
import socket
import sys
from pathlib import Path
from typing import Any

from cairn_mock.forks.client import NUMBER, READY_VARIABLE
from cairn_mock.forks.preload import preload, reseed

_PR_SET_PDEATHSIG = 1
_MOST_FILES = 253  # what one message of a Unix socket can carry
_POLL_SECONDS = 0.05


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _serve(listener: socket.socket) -> tuple[dict[str, Any], list[int]]:
    """Loop forever in the server. In each fork, return that fork's request and files."""
    clients: dict[int, socket.socket] = {}
    while True:
        ready = select.select([listener, *clients.values()], [], [], _POLL_SECONDS)[0]
        for pid, client in list(clients.items()):
            if client in ready:  # it sends nothing more, so it was killed, and its fork goes the same way
                os.kill(pid, signal.SIGKILL)
            ended, status = os.waitpid(pid, 0 if client in ready else os.WNOHANG)
            if ended:
                code = os.waitstatus_to_exitcode(status)
                _answer(client, 128 - code if code < 0 else code)
                clients.pop(pid).close()
        if listener not in ready:
            continue
        client = listener.accept()[0]
        files: list[int] = []
        try:
            header, files, _, _ = socket.recv_fds(client, NUMBER.size, _MOST_FILES)
            request = json.loads(client.makefile("rb").read(int.from_bytes(header, sys.byteorder)))
            pid = os.fork()
        except (OSError, ValueError):
            client.close()  # if the client still lives, it now runs by itself
        else:
            if pid == 0:
                for inherited in (listener, client, *clients.values()):
                    inherited.close()
                return request, files
            clients[pid] = client
            _answer(client, pid)
        for file in files:
            os.close(file)


def _answer(client: socket.socket, number: int) -> None:
    with contextlib.suppress(OSError):
        client.sendall(NUMBER.pack(number))


def _become(request: dict[str, Any], files: list[int]) -> None:
    """Take on what the client inherited, as far as a running process can."""
    _die_with_parent()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if request["leads_group"]:
        os.setpgid(0, 0)
    above = max(request["files"] + files, default=2) + 1
    parked = [fcntl.fcntl(file, fcntl.F_DUPFD, above) for file in files]
    for file in files:
        os.close(file)
    for file, number in zip(parked, request["files"], strict=True):
        os.dup2(file, number)
        os.close(file)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"] | {READY_VARIABLE: "1"})
    added = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry and entry not in sys.path]
    sys.path[:0] = added
    reseed()


def _run(command: list[str]) -> None:
    if command[0] == "-m":
        sys.argv = command[1:]
        sys.path.insert(0, str(Path.cwd()))
        runpy.run_module(command[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = command
        sys.path.insert(0, str(Path(command[0]).parent))
        runpy.run_path(command[0], run_name="__main__")


def main() -> None:
    _die_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command; the launcher ends the server
    listener = socket.socket(fileno=int(sys.argv[1]))
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]  # the server's working directory is not the forks'
    preload()
    request, files = _serve(listener)
    _become(request, files)
    _run(request["command"])


main()
