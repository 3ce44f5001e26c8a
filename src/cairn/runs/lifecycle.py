"""Starting and resuming runs."""

from __future__ import annotations

import contextlib
import shutil
import signal
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from cairn.findings import CairnError, InputError, MachineError, error
from cairn.recipe import Overrides, Recipe
from cairn.runs import provenance
from cairn.runs.folder import Run, create_run
from cairn.runs.planning import as_it_runs
from cairn.runs.record import RunOptions
from cairn.runs.starting import job_of, open_attempt, preflight, prepare, secret_values
from cairn.runs.supervising import clear, deferred_signals, end_run, hand_over, supervise
from cairn.runs.watching import Audience
from cairn.signals import handling, signal_behind
from cairn.stack import Stack
from cairn.terminal import say
from cairn.trainers import trainer_for
from cairn.trainers.base import Checkpoint
from cairn.trainers.stacks import stack_for

# Called when the trainer is about to start; the audience follows it from then on.
Stage = Callable[[Run], contextlib.AbstractContextManager[Audience]]


def _no_stage(run: Run) -> contextlib.AbstractContextManager[Audience]:
    return contextlib.nullcontext(Audience())


@dataclass(frozen=True)
class Launched:
    run: Run
    signal: signal.Signals | None = None  # that stopped it

    @property
    def exit_code(self) -> int:
        if self.run.record.status == "stopped":
            return 128 + (self.signal or signal.SIGTERM)
        return int(self.run.record.status == "failed")


def _attempt(run: Run, stack: Stack, root: Path, checkpoint: Checkpoint | None, detach: bool, stage: Stage) -> Launched:
    with handling(lambda _: None, signal.SIGHUP):
        plan, provision = prepare(run, stack, root, checkpoint)
    with deferred_signals() as signals, stage(run) as audience:
        attempt = open_attempt(run, plan, checkpoint.step if checkpoint else 0)
        job = job_of(run, attempt, provision)
        try:
            job.start(plan, secret_values(plan))
        except BaseException as fault:
            causes = fault.findings if isinstance(fault, CairnError) else [error("system", str(fault))]
            end_run(run, "failed", [*causes, *clear(run, job)])
            raise
        if detach and not signals:
            hand_over(run)
        else:
            supervise(run, job, audience, signals)
    return Launched(run, signals[0] if signals else None)


def launch(
    recipe: Recipe,
    root: Path,
    options: RunOptions,
    *,
    detach: bool = False,
    stage: Stage = _no_stage,
    replay_of: str | None = None,
) -> Launched:
    """Check, build what is missing, run, and record."""
    recipe = provenance.deterministic(recipe) if options.deterministic else recipe
    stack = stack_for(recipe)
    findings = preflight(recipe, stack, root, options)
    as_it_runs(recipe, stack, root, options, local=options.runtime == "local")  # may refuse; better before a build
    say(f"Stack: {stack.describe()}")
    run = create_run(root, recipe, stack, options)
    try:
        run.record.findings, run.record.replay_of = findings, replay_of
        return _attempt(run, stack, root, None, detach, stage)
    except KeyboardInterrupt as stop:
        if run.record.status == "running" and not run.record.attempts:
            end_run(run, "stopped")
        return Launched(run, signal_behind(stop))
    except (CairnError, OSError):
        if not run.record.attempts:  # nothing ran, so there is nothing to keep
            shutil.rmtree(run.folder, ignore_errors=True)
        raise
    finally:
        run.release()


def _refuse_changed_topology(run: Run, checkpoint: Checkpoint | None, devices: int) -> None:
    before = run.record.attempts[-1].devices if run.record.attempts else devices
    if checkpoint and checkpoint.devices and devices != before:
        message = (
            f"The checkpoint of step {checkpoint.step} is cut into one shard for each rank, "
            f"so it needs the {before} devices that wrote it, not {devices}."
        )
        fix = f"Keep the topology, or `cairn merge {run.id}` and start a new run from the merged weights."
        raise InputError(error("topology-changed", message, str(checkpoint.folder), fix))


def _refuse_finished(run: Run, checkpoint: Checkpoint | None, recipe: Recipe, options: RunOptions) -> None:
    record = run.record
    unchanged = options.steps == record.options.steps and recipe.to_yaml() == record.recipe
    last = options.steps or (record.total_steps if unchanged else None)
    if (checkpoint and last and checkpoint.step >= last) or (record.status == "passed" and unchanged):
        message = f"The run has already reached step {checkpoint.step if checkpoint else record.step}."
        raise CairnError(error("finished", message, str(run.folder), "Give a higher --steps to train on."))


def _clear_earlier(run: Run) -> None:
    for attempt in run.record.attempts[-1:]:
        if not attempt.cleared and (left := clear(run, job_of(run, attempt))):
            raise MachineError(*(replace(finding, severity="error") for finding in left))


def resume(
    run: Run, root: Path, overrides: Overrides, options: RunOptions, *, detach: bool = False, stage: Stage = _no_stage
) -> Launched:
    """Go on from the last complete checkpoint. A refusal leaves the run as it was."""
    if run.record.status == "running" or not run.claim(patience=5):
        raise CairnError(error("still-running", "The run is still going.", str(run.folder), f"cairn stop {run.id}"))
    try:
        run.reload()
        recipe = run.recipe(overrides=overrides)
        stack = stack_for(recipe)
        checkpoint = next(reversed(trainer_for(recipe.trainer).checkpoints(run.checkpoints)), None)
        _refuse_finished(run, checkpoint, recipe, options)
        run.record.options = options
        run.record.set_recipe(recipe, stack)
        _refuse_changed_topology(run, checkpoint, recipe.nodes * recipe.devices)
        run.record.findings = preflight(recipe, stack, root, options)
        _clear_earlier(run)
        say(f"Resuming from step {checkpoint.step}." if checkpoint else "No checkpoint is complete: starting over.")
        run.furnish()
        return _attempt(run, stack, root, checkpoint, detach, stage)
    finally:
        run.release()
