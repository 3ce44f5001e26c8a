"""Shows a run's progress: on a terminal a line for each step, elsewhere the whole log."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping

from cairn.cli.flags import View
from cairn.cli.summary import duration
from cairn.findings import Finding, counted
from cairn.metrics import quantity
from cairn.paths import display_path
from cairn.runs.folder import Run
from cairn.runs.lifecycle import ListenerFactory
from cairn.runs.watching import RunListener
from cairn.terminal import print_findings, printable, say, working

_PHASE = b"cairn: "  # how Cairn's own programs in the container report


class _WholeLog(RunListener):
    def output(self, chunk: bytes) -> None:
        with contextlib.suppress(OSError):
            sys.stderr.buffer.write(chunk)
            sys.stderr.flush()

    def finding(self, finding: Finding) -> None:
        print_findings([finding], sys.stderr)


class _Steps(_WholeLog):
    def __init__(self, run: Run, status: Callable[[str], None]) -> None:
        self.record, self.trainer, self.status = run.record, run.trainer, status
        self.step_seconds: list[float] = []

    def output(self, chunk: bytes) -> None:
        pass

    def line(self, line: bytes) -> None:
        if line.startswith(_PHASE):
            phase = printable(line.removeprefix(_PHASE).decode(errors="replace").strip())
            self.status(phase[:1].upper() + phase[1:])

    def step(self, step: int, metrics: Mapping[str, float]) -> None:
        total, done = self.record.total_steps, self.trainer.steps_up_to(step)
        parts = [f"step {step}/{total}" if total else f"step {step}"]
        if (reward := quantity(metrics, "reward")) is not None:
            parts.append(f"reward {reward:+.3f}")
        elif (loss := quantity(metrics, "loss")) is not None:
            parts.append(f"loss {loss:.3f}")
        if (throughput := quantity(metrics, "throughput")) is not None:
            parts.append(f"{throughput:,.0f} tokens/s per {'mock ' if self.record.mock else ''}device")
        if seconds := quantity(metrics, "step_time"):
            self.step_seconds = [*self.step_seconds[-9:], seconds]
            if total and done < total:
                parts.append(f"{duration((total - done) * sum(self.step_seconds) / len(self.step_seconds))} left")
        if len(parts) > 1:
            say("  " + "  ".join(parts))
        steps = f"{done:,} of {counted(total, 'step')}" if total else counted(done, "step")
        self.status(f"Finished {steps}" if done else "Finished the validation")


def listener_for(view: View, shown: list[Finding]) -> ListenerFactory:
    """Make what follows each attempt. The warnings that it prints before a start are added to `shown`."""

    @contextlib.contextmanager
    def follow(run: Run) -> Iterator[RunListener]:
        record = run.record
        place = f"Docker, image {record.image['name']}" if "name" in record.image else "the local runtime"
        if view.detach or not record.mock:  # a mock run is short, and its summary has them
            new = [finding for finding in record.findings if finding not in shown]
            print_findings(new, sys.stderr)
            shown.extend(new)
        say(f"Starting {'mock ' if record.mock else ''}run {run.id} in {place}")
        say(f"Log: {display_path(run.log())}")
        if view.detach:
            yield RunListener()
        elif view.verbose or not (view.quiet or sys.stderr.isatty()):
            yield _WholeLog()
        else:
            with working("Starting the trainer", replace=True) as status:
                yield _Steps(run, status)

    return follow
