"""Supervises an attempt until its end, in this process or in a detached one."""

from __future__ import annotations

import contextlib
import errno
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timezone

from cairn.findings import CairnError, Finding, MachineError, error, has_errors, warning
from cairn.metrics.history import last_step
from cairn.paths import RUN_RECORD
from cairn.runs import judging
from cairn.runs.folder import Run
from cairn.runs.log_metrics import collect_metrics, store_metrics
from cairn.runs.preflight import forced_past
from cairn.runs.record import Status, now
from cairn.runs.restart_policy import not_restarted, reason_to_stop
from cairn.runs.starting import job_of
from cairn.runs.watching import RunListener, Watch
from cairn.runtimes.base import Exit, Job
from cairn.signals import handling, ignoring_hangup

_STOP_PATIENCE_SECONDS = 120
# The supervisor stays in the user's folder, for --on-end, and must import nothing from there.
_DETACHED = (
    "import sys; sys.path[:] = filter(None, sys.path); from cairn.runs.detached import main; main(*sys.argv[1:])"
)


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[signal.Signals]]:
    """Collect Ctrl-C and SIGTERM, so that neither cuts a start or a clean-up short. A lost terminal ends nothing."""
    received: list[signal.Signals] = []
    with handling(received.append, signal.SIGINT, signal.SIGTERM), ignoring_hangup():
        yield received


def _end_attempt(run: Run, status: Status, findings: Sequence[Finding], ended: str | None) -> None:
    record = run.record
    record.stalled = False
    if record.attempts and (attempt := record.attempts[-1]).status == "running":
        attempt.status, attempt.ended, attempt.findings = status, ended or now(), [*findings, *attempt.findings]
    else:
        record.findings = [*findings, *record.findings]


def end_run(run: Run, status: Status, findings: Sequence[Finding] = (), ended: str | None = None) -> None:
    run.record.status, run.record.ended = status, ended or now()
    _end_attempt(run, status, findings, run.record.ended)
    run.drop_ballast()
    run.save()


def clear(run: Run, job: Job) -> list[Finding]:
    try:
        job.close()
    except MachineError as problem:
        fix = f"When Docker answers again: cairn stop {run.short_name}"
        return [warning("left-behind", f"A container may be left. {problem}", fix=fix)]
    run.record.attempts[-1].cleared = True
    return []


def supervise(
    run: Run, job: Job, listener: RunListener, signals: Sequence[signal.Signals], *, may_restart: bool = False
) -> None:
    """Follow the last attempt until it ends or `signals` holds one, clear it away, judge it and record all that.

    If a restart is due, only the attempt ends, and the run's status stays `running`.
    """
    recipe, attempt = run.recipe(), run.record.attempts[-1]
    watch = Watch(run, recipe, listener)
    exits: list[Exit | None] = []
    findings: list[Finding] = []
    try:
        job.follow()
        exits = watch.until_end(job, lambda: bool(signals))
    except OSError as problem:
        findings = [judging.write_failure(run, problem)]
    finally:
        run.follow_rename()
        full = judging.disk_is_full(run)
        left = clear(run, job)
    run.drop_ballast()
    head = exits[0] if exits else None
    attempt.exit_codes = [ended.code if ended else None for ended in exits]
    while watch.read():
        pass
    metrics = collect_metrics(run)
    run.record.step = last_step(metrics, attempt.from_step)

    if watch.verdict:
        findings.append(watch.verdict)
    elif head and head.code == 0:
        findings += judging.verdict(run, recipe, metrics)
    elif any(exits):
        if full:
            findings.append(judging.write_failure(run, OSError(errno.ENOSPC, "")))
        findings += judging.failure_causes(run, recipe, exits)
    status: Status = "failed" if has_errors(findings) else "passed" if any(exits) else "stopped"
    wants_restart = status == "failed" and may_restart and not signals and run.record.options.restarts > 0
    refusal = reason_to_stop(run, findings) if wants_restart else None
    if wants_restart and not refusal:
        _end_attempt(run, status, [*findings, *left], head.ended if head else None)
        run.save()
    else:
        end_run(run, status, [*findings, *left, *filter(None, [refusal])], head.ended if head else None)
    with contextlib.suppress(OSError):  # `run_metrics` can gather them again
        store_metrics(run, metrics)


def detach_run(run: Run, on_end: str | None = None) -> None:
    """Leave the claimed run to a process of its own, which inherits the claim."""
    if run.lock:
        supervisor = subprocess.Popen(
            [sys.executable, "-c", _DETACHED, str(run.folder), str(run.lock.fileno())],
            pass_fds=[run.lock.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            # Held back until its handlers stand, so that an early `stop` is not lost.
            preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]),
        )
        run.name_supervisor(supervisor.pid)
        assert supervisor.stdin
        with supervisor.stdin as pipe:  # not an argument, which every user could read
            pipe.write(os.fsencode(on_end or ""))
    run.release()


def _started_here(run: Run) -> bool:
    return run.record.last_host == socket.gethostname()


def _adopt(run: Run, *, stop: bool) -> None:
    run.reload()
    if run.record.status != "running":
        return
    if not run.record.attempts:
        message = "Cairn was killed before it had started the trainer."
        end_run(
            run,
            "failed",
            [error("killed", message, str(run.folder), f"Start it with `cairn resume {run.short_name}`.")],
        )
        return
    if run.record.attempts[-1].status != "running":
        end_run(run, "failed", [not_restarted("Cairn was killed before it could", f"cairn resume {run.short_name}")])
        return
    job = job_of(run, run.record.attempts[-1])
    exits: Sequence[Exit | None] = [Exit(None)]
    with contextlib.suppress(OSError):  # the log could not be written, as `supervise` will find too
        exits = job.exits()
    if any(exits) or stop:
        with deferred_signals() as signals:
            # What has ended by itself is judged, not stopped.
            supervise(run, job, RunListener(), signals if any(exits) else [signal.SIGTERM])
    else:
        detach_run(run)


def reconcile(run: Run, *, stop: bool = False) -> Run:
    """Bring the record of a run whose supervisor has died up to date, and give it a new one if it still runs."""
    if run.record.status == "running" and _started_here(run):
        try:
            if run.claim():
                _adopt(run, stop=stop)
        except (MachineError, OSError) as problem:
            if stop:
                raise
            run.record.findings.append(warning("unsettled", f"The run's state could not be confirmed: {problem}"))
        finally:
            run.release()
    return run


def take_over(
    run: Run, *, force: bool, status: Status = "failed", cause: Finding | None = None, patience: float = 0.1
) -> list[Finding]:
    """End the record of a run that another machine started. Only the user, or a platform, knows that it is gone."""
    if run.record.status != "running" or _started_here(run):
        return []
    host = run.record.last_host
    if not run.claim(patience):
        message = f"The run was started on {host}, and a Cairn there still supervises it."
        raise CairnError(error("other-host", message, str(run.folder), "Stop it there."))
    try:
        run.reload()
        if run.record.status != "running":
            return []
        written = max(path.stat().st_mtime for path in (run.folder / RUN_RECORD, *run.logs()))
        message = f"The run was started on {host}, and last wrote {(time.time() - written) / 60:.0f} min ago."
        fix = "Stop it there. If that machine or pod is gone, add --force to take the run over."
        refusal = error("other-host", message, str(run.folder), fix)
        if not force:
            raise CairnError(refusal)
        metrics = collect_metrics(run)
        run.record.step = last_step(metrics, run.record.step)
        note = cause or replace(forced_past(refusal), fix="")
        end_run(run, status, [note], datetime.fromtimestamp(written, timezone.utc).isoformat(timespec="seconds"))
        store_metrics(run, metrics)
        return [note]
    finally:
        run.release()


def stop_run(run: Run, *, force: bool = False) -> Run:
    take_over(run, force=force, status="stopped")
    deadline, signalled = time.monotonic() + _STOP_PATIENCE_SECONDS, None
    while reconcile(run, stop=True).record.status == "running":
        if time.monotonic() > deadline:
            fix = "Try again, or kill that process: the next `cairn stop` then takes over."
            raise CairnError(error("not-stopped", f"The supervisor, process {signalled}, does not end.", fix=fix))
        if (pid := run.supervisor()) and pid != signalled:  # it holds the claim, so the number is still its own
            with contextlib.suppress(ProcessLookupError):
                os.kill(signalled := pid, signal.SIGTERM)
        time.sleep(0.1)
        run.reload()
    if run.record.attempts and not run.record.attempts[-1].cleared and _started_here(run):
        job_of(run, run.record.attempts[-1]).close()
        run.record.attempts[-1].cleared = True
        run.save()
    return run
