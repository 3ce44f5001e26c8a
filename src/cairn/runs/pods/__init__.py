"""One run over the identical pods of a platform's job. The first pod owns the run, and the others serve it."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path

from cairn.findings import CairnError, Finding, InputError, error, warning
from cairn.images.lock import digest_of
from cairn.plan import ResolvedRun
from cairn.recipe import Overrides
from cairn.runs.continuing import from_last_checkpoint
from cairn.runs.creating import name_taken
from cairn.runs.folder import named_runs, open_run
from cairn.runs.lifecycle import Launched, Supervision, launch
from cairn.runs.pods.board import SILENCE_SECONDS, Board
from cairn.runs.pods.head import PodRuntime
from cairn.runs.pods.worker import serve
from cairn.runs.resuming import resume
from cairn.runs.same_experiment import require_same_experiment
from cairn.runs.supervising import reconcile, take_over
from cairn.runtimes.platforms import Pod
from cairn.terminal import printable, say


def _name(resolved: ResolvedRun, pod: Pod) -> str:
    """Name a run after its job and its command: one job's script may start several runs."""
    job = re.sub(r"[^A-Za-z0-9]+", "-", pod.job or pod.head).strip("-")[:40]
    return f"job-{job}-{digest_of([pod.job, resolved.recipe.to_yaml(), resolved.options.given()])[:6]}"


def _lead(resolved: ResolvedRun, supervision: Supervision) -> Launched:
    options = resolved.options
    if not (earlier := named_runs(str(options.name), resolved.root)):
        return launch(resolved, supervision)
    run = earlier[-1]
    if run.record.sweep:
        raise name_taken(str(options.name), run)
    # A higher --steps trains on.
    require_same_experiment(run, replace(resolved, options=replace(options, steps=run.record.options.steps)))
    ended = warning("job-ended", "The platform ended the job during this attempt, and started it again.")
    take_over(run, force=True, cause=ended, patience=SILENCE_SECONDS)
    reconcile(run)
    if run.record.status == "passed" and options.steps == run.record.options.steps:
        say(printable(f"{options.name} has passed already. Give another --name for a new run."))
        return Launched(run)
    asked = from_last_checkpoint(run, options.steps)
    return resume(run, resolved.root, Overrides(), options, asked, supervision, resolved.runtime)


def _as_told(resolved: ResolvedRun, board: Board) -> Launched:
    outcome = serve(resolved, board)
    if "folder" in outcome:
        return Launched(open_run(Path(outcome["folder"])))
    problem = CairnError(*map(Finding.from_json, outcome["findings"]))
    problem.exit_code = outcome["exit_code"]
    raise problem


def launch_on_pod(resolved: ResolvedRun, pod: Pod, supervision: Supervision) -> Launched:
    """Take this pod's part in the job's run, which is resumed if the job has run before."""
    name = resolved.options.name or _name(resolved, pod)
    resolved = replace(resolved, options=replace(resolved.options, name=name))
    say(printable(f"{pod.platform} job: pod {pod.rank} of {pod.size}, run {name}"))
    if pod.size == 1:
        return _lead(resolved, supervision)
    if supervision.detach:
        raise InputError(error("usage", "A job ends when its pods' commands return.", "--detach", "Drop the flag."))
    board = Board(resolved.root / "runs/.pods" / digest_of([os.getuid(), pod.job or pod.head, name])[:16], pod)
    with board.present():
        if pod.rank:
            return _as_told(resolved, board)
        runtime = PodRuntime(board, resolved.options.join_seconds)
        try:
            runtime.gather()
            launched = _lead(replace(resolved, runtime=runtime), supervision)
        except BaseException as problem:
            known = problem if isinstance(problem, CairnError) else CairnError(error("node-lost", "Pod 0 has ended."))
            runtime.dismiss(findings=[finding.to_json() for finding in known.findings], exit_code=known.exit_code)
            raise
        runtime.dismiss(folder=str(launched.run.folder))
        return launched
