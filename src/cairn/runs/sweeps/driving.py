"""Starts a sweep's runs in turn and follows them. Each has its own supervisor, so it outlives this process."""

from __future__ import annotations

import contextlib
import signal
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import IO

from cairn.findings import CairnError, error
from cairn.recipe import Overrides
from cairn.runs import up_to_date
from cairn.runs.background import leaving_when_queued
from cairn.runs.continuing import from_last_checkpoint
from cairn.runs.folder import Run
from cairn.runs.lifecycle import Launched, Supervision, launch
from cairn.runs.provenance import code_fingerprints, input_fingerprints
from cairn.runs.resuming import resume
from cairn.runs.stopping import stop_anywhere
from cairn.runs.sweeps.planning import Member, Sweep
from cairn.runs.watching import RunListener
from cairn.signals import Terminated, ignoring_hangup, signal_behind

_POLL_SECONDS = 0.3


def _is_going_here(run: Run) -> bool:
    return run.is_supervised or (run.record.status == "running" and run.record.last_host == socket.gethostname())


def _refuse_edits(member: Member, sweep: Sweep) -> None:
    """Compare what a run reads only when it starts with what the sweep's other runs have read."""
    resolved, reward = member.resolved, member.resolved.recipe.loose_reward
    others = [other.run.record for other in sweep.members if other.run and other.run.record.attempts]
    code, inputs = code_fingerprints(resolved.options.sources), input_fingerprints(resolved)
    for other in others:
        edited = [name for name, now in inputs.items() if other.inputs.get(name, now)["digest"] != now["digest"]]
        edited += [resolved.options.sources[name] for name in code if (other.code or {}).get(name) != code[name]]
        if reward and reward.read() != other.reward_source:
            edited.append(str(reward.file))
        if edited:
            message = "This has changed since the sweep's earlier runs, so later ones could not be compared with them."
            raise CairnError(error("sweep-changed", message, edited[0], "Restore it, and give the command again."))


@dataclass
class Driver:
    sweep: Sweep
    lock: IO[str]
    on_end: str | None
    on_start: Callable[[Member], None]  # before a run is started or resumed
    on_look: Callable[[Member], None]  # whenever a run has been looked at, and after a refusal
    going: list[Member] = field(default_factory=list)

    @ignoring_hangup()
    def drive(self) -> signal.Signals | None:
        """Take every run to its end. Return the signal that stopped the sweep and its runs, if one did."""
        unpassed = [each for each in self.sweep.members if not (each.run and each.run.record.status == "passed")]
        self.going = [member for member in unpassed if member.run and _is_going_here(member.run)]
        try:
            for member in [member for member in unpassed if member not in self.going]:
                # One place in the queue at a time, so that other users get their turns. With no queue, one run.
                self._follow(until_all_ended=not member.resolved.options.wait)
                self._start(member)
            self._follow(until_all_ended=True)
        except KeyboardInterrupt as stop:
            for member in self.going:
                if member.run:
                    member.run.reload()
                    stop_anywhere(member.run)
            return signal_behind(stop)
        return None

    def _launch(self, member: Member) -> Launched:
        def listen(run: Run) -> contextlib.AbstractContextManager[RunListener]:
            member.run = run  # from here on an interruption must stop it
            return contextlib.nullcontext(RunListener())

        resolved, run = member.resolved, member.run
        supervision = Supervision(listen, detach=True, on_end=self.on_end)
        if not run:
            _refuse_edits(member, self.sweep)
            return launch(resolved, supervision, sweep=member.values)
        asked, options = from_last_checkpoint(run), resolved.options
        try:
            return resume(run, resolved.root, Overrides(), options, asked, supervision)
        except CairnError as problem:  # a sweep cannot follow the usual advice, to raise --steps
            fix = f"To train it again: cairn resume {run.id} --from-step 0"
            raise CairnError(*(replace(f, fix=fix) if f.code == "finished" else f for f in problem.findings)) from None

    def _start(self, member: Member) -> None:
        self.on_start(member)
        self.going.append(member)
        try:
            started = leaving_when_queued(lambda: self._launch(member), self.lock.close)
        except (CairnError, OSError) as problem:
            member.refusal = problem if isinstance(problem, CairnError) else CairnError(error("system", str(problem)))
            self.going.remove(member)
            if member.run:
                member.run.reload()
            self.on_look(member)
            return
        member.run = started if isinstance(started, Run) else started.run
        if isinstance(started, Launched) and started.signal:
            raise Terminated if started.signal == signal.SIGTERM else KeyboardInterrupt

    def _look(self, member: Member, run: Run) -> bool:
        """Bring a run's record up to date, and tell whether it still goes."""
        is_supervised = run.is_supervised  # before reading: a supervisor writes the end, and then lets go
        try:
            run.reload()
        except CairnError as problem:  # its folder was deleted or moved
            member.run, member.refusal = None, problem
        else:
            is_supervised = is_supervised or up_to_date(run).record.status == "running"
        self.on_look(member)
        return is_supervised and not member.refusal

    def _follow(self, *, until_all_ended: bool) -> None:
        while True:
            self.going = [member for member in self.going if member.run and self._look(member, member.run)]
            if not any(until_all_ended or (member.run and member.run.is_waiting) for member in self.going):
                return
            time.sleep(_POLL_SECONDS)
