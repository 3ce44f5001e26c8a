"""What the commands that start a trainer share."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cairn.cli.flags import View
from cairn.cli.live import listener_for
from cairn.cli.outcome import Result
from cairn.cli.summary import run_result, word_for
from cairn.findings import Finding
from cairn.paths import display_path
from cairn.plan import ResolvedRun
from cairn.runs.background import leaving_when_queued
from cairn.runs.lifecycle import Launched, Supervision, launch
from cairn.runtimes.platforms import this_pod
from cairn.terminal import paint, printable, say


def announce_stack(resolved: ResolvedRun) -> None:
    say(f"Stack: {resolved.stack.describe()}")
    if flag := resolved.options.unpinned:
        say(f"Not checked, because of {flag}: whether the packages that the recipe needs are there.")
    elif not resolved.options.mock:
        for caution in resolved.stack.cautions:
            say(f"Caution: {caution}")


def _launch(resolved: ResolvedRun, supervision: Supervision) -> Launched:
    """Launch a run, as one pod of a platform's job if this is one."""
    if resolved.options.runtime == "local" and (pod := this_pod(os.environ)):
        from cairn.runs.pods import launch_on_pod

        return launch_on_pod(resolved, pod, supervision)
    return launch(resolved, supervision)


def detachable(view: View, start: Callable[[Supervision], Launched]) -> Result:
    """Call what starts a run, and describe the outcome. With --detach, a run that has to queue does so by itself."""
    shown: list[Finding] = []
    supervision = Supervision(listener_for(view, shown), view.detach, view.on_end)
    started = leaving_when_queued(lambda: start(supervision)) if view.detach else start(supervision)
    if isinstance(started, Launched):
        result = run_result(started.run, started.exit_code, view.verbose)
        return replace(result, brief=lambda findings: [finding for finding in findings if finding not in shown])
    lines = [f"{paint('WAITING', 'bold')}: run of {printable(started.record.name)}"]
    lines += [f"Folder: {printable(display_path(started.folder))}", "  cairn runs", f"  cairn stop {word_for(started)}"]
    data = {**run_result(started, 0).data, "status": "running", "waiting": True}
    return Result(data, lambda: print("\n".join(lines)))


def start_run(resolved: ResolvedRun, view: View) -> Result:
    announce_stack(resolved)
    return detachable(view, partial(_launch, resolved))
