"""The supervisor of a detached run. It inherits the run's claim, and reads --on-end from standard input."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path

from cairn.runs.folder import open_run
from cairn.runs.lifecycle import Launched, Supervision, attending, restart_until_end
from cairn.runs.starting import job_of
from cairn.runs.supervising import deferred_signals, supervise
from cairn.runs.watching import RunListener
from cairn.signals import raise_on_sigterm


def main(folder: str, lock: str) -> None:
    on_end, run = os.fsdecode(sys.stdin.buffer.read()), open_run(Path(folder))
    run.hold(os.fdopen(int(lock), "r+"))
    with raise_on_sigterm(), attending(run, on_end):
        with deferred_signals() as received:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
            supervise(run, job_of(run, run.record.attempts[-1]), RunListener(), received, may_restart=True)
        restart_until_end(Launched(run), run.root(), None, Supervision())
