"""Lets a command return while a copy of its process goes on: a run that waits for devices, or a sweep."""

from __future__ import annotations

import os
import shutil
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn, TypeVar

from cairn.findings import CairnError
from cairn.host.reservation import when_queued
from cairn.paths import RUN_RECORD
from cairn.runs.folder import Run, open_run
from cairn.terminal import print_findings

WAIT_LOG = "waiting.log"
_Value = TypeVar("_Value")


def fork_away(log: Path) -> int:
    """Fork as `os.fork` does. The child has no terminal, writes to `log`, and must end with `end_child`."""
    sys.stdout.flush()
    sys.stderr.flush()
    with log.open("a") as output, Path(os.devnull).open() as nothing:
        if not (child := os.fork()):
            os.setsid()
            for source, descriptor in ((nothing, 0), (output, 1), (output, 2)):
                os.dup2(source.fileno(), descriptor)
    return child


def end_child() -> NoReturn:
    """End a child of `fork_away` from a `finally` block, before it can go on with its parent's work."""
    try:
        if isinstance(problem := sys.exc_info()[1], CairnError):
            print_findings(problem.findings, sys.stderr)
        elif isinstance(problem, Exception):
            traceback.print_exc()
        sys.stdout.flush()
    finally:
        os._exit(0)


class _LeftWaiting(Exception):
    pass


def leaving_when_queued(start: Callable[[], _Value], in_child: Callable[[], None] = lambda: None) -> _Value | Run:
    """Call what starts a detached run. If that run has to queue, return it, and let a child do the waiting."""
    parent = os.getpid()

    def leave(folder: Path) -> None:
        (folder / WAIT_LOG).touch()
        shutil.copymode(folder / RUN_RECORD, folder / WAIT_LOG)
        if child := fork_away(folder / WAIT_LOG):  # it inherits the run's locks, and so its place
            run = open_run(folder)
            run.hand_to(child)
            raise _LeftWaiting(run)
        in_child()

    try:
        with when_queued(leave):
            return start()
    except _LeftWaiting as left:
        waiting: Run = left.args[0]
        return waiting
    finally:
        if os.getpid() != parent:
            end_child()
