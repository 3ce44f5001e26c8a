"""Watching a running attempt: its log, its steps, its health and its nodes."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Mapping

from cairn.findings import Finding, error, warning
from cairn.metrics import parse_line, quantity
from cairn.metrics.history import counts_updates
from cairn.metrics.lines import is_part_of_step
from cairn.recipe import Recipe
from cairn.runs.folder import Run
from cairn.runs.log_metrics import LogTail
from cairn.runs.restart_policy import has_restarts_left
from cairn.runtimes.base import Exit, Job
from cairn.verdict.health import HealthWatch

_POLL_SECONDS = 0.05
_STALL_MINUTES = {"mock": 10.0, "device": 60.0}
_STALL_STEPS = 5  # a run with long steps is stalled only after this many of its longest


class RunListener:
    """Receives a run's events. The base class ignores them."""

    def output(self, chunk: bytes) -> None: ...

    def line(self, line: bytes) -> None: ...

    def step(self, step: int, metrics: Mapping[str, float]) -> None:
        """Take a step that has ended, with the metrics of all its lines."""

    def finding(self, finding: Finding) -> None: ...


class Watch:
    def __init__(self, run: Run, recipe: Recipe, listener: RunListener) -> None:
        self.run, self.record, self.attempt, self.listener = run, run.record, run.record.attempts[-1], listener
        self.tail = LogTail(run.log(), self.attempt.log_offsets[0])
        self.health = HealthWatch(recipe.settings, mock=self.record.mock)
        self.last_progress, self.longest_step = time.monotonic(), 0.0
        self.unfinished: dict[int, dict[str, float]] = {}
        self.verdict: Finding | None = None  # why Cairn itself ends the attempt

    def until_end(self, job: Job, stopping: Callable[[], bool]) -> list[Exit | None]:
        """Return when any node has ended, or when the attempt should."""
        while not any(exits := job.exits()) and not stopping() and not self.verdict:
            self.run.follow_rename()
            if not self.read():
                time.sleep(_POLL_SECONDS)
            self.notice_stall()
        return exits

    def read(self) -> bool:
        chunk = self.tail.read()
        self.listener.output(chunk)
        for line in self.tail.lines(chunk):
            if found := parse_line(line):
                if is_part_of_step(line):
                    self.join(*found)
                else:
                    self.listener.step(*found)
                self.note_step(*found, is_update=is_part_of_step(line) and any(map(counts_updates, found[1])))
            else:
                self.listener.line(line)
        return bool(chunk)

    def join(self, step: int, part: Mapping[str, float]) -> None:
        """Hold the parts of a step back until its time, which comes last."""
        if any(map(counts_updates, part)):  # its number is not a step's
            return
        self.unfinished.setdefault(step, {}).update(part)
        if quantity(part, "step_time") is not None:
            self.listener.step(step, self.unfinished.pop(step))

    def note_step(self, step: int, metrics: Mapping[str, float], *, is_update: bool) -> None:
        self.longest_step = max(self.longest_step, time.monotonic() - self.last_progress)
        self.last_progress, self.record.stalled = time.monotonic(), False
        if not is_update:
            self.record.step = max(self.record.step, step)
        for finding in self.health.observe(step, metrics):
            self.report(finding)
        self.save()

    def notice_stall(self) -> None:
        usual = max(60 * _STALL_MINUTES["mock" if self.record.mock else "device"], _STALL_STEPS * self.longest_step)
        limit = 60 * self.record.options.stall_minutes if self.record.options.stall_minutes else usual
        if not self.record.stalled and (idle := time.monotonic() - self.last_progress) > limit:
            self.record.stalled = True
            fix = "Read the log's end: a placement that Ray cannot meet or a lost rank hangs with no error line."
            message = f"The run is stalled: no step has ended for {idle / 60:.1f} min, after step {self.record.step}."
            # Until a step has ended, only the user can know whether it is stalled or slow.
            is_sure = self.record.step > self.attempt.from_step or self.record.options.stall_minutes is not None
            fatal = self.record.mock or (is_sure and has_restarts_left(self.record))
            self.report(warning("stalled", message, str(self.run.log()), fix), fatal=fatal)
            self.save()

    def report(self, finding: Finding, *, fatal: bool = False) -> None:
        if (fatal or self.record.options.stop_on_warning) and not self.verdict:
            self.verdict = error(finding.code, finding.message, finding.where, finding.fix, finding.evidence)
        elif finding not in self.attempt.findings:
            self.attempt.findings.append(finding)
            self.listener.finding(finding)

    def save(self) -> None:
        # Progress is not worth a run; a disk that stays full ends it through the log.
        with contextlib.suppress(OSError):
            self.run.save()
