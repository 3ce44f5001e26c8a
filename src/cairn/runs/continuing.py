"""Prepares an attempt from a checkpoint: what may differ from the attempt that wrote it, and what is refused."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cairn.files import read_bytes
from cairn.findings import CairnError, Finding, InputError, MachineError, counted, error, warning
from cairn.paths import display_path
from cairn.plan import LaunchTarget, resolve
from cairn.recipe import Overrides, Recipe
from cairn.run_options import RunOptions
from cairn.runs.folder import Run
from cairn.runs.kept_code import changed_originals
from cairn.runs.kept_stack import trusted_stack
from cairn.runs.lineage import with_pinned_runs
from cairn.runs.merge import merge_parents
from cairn.runs.preflight import forced_past, preflight
from cairn.runs.record import Attempt, Record
from cairn.runs.restart_policy import step_to_resume_from
from cairn.runs.starting import Prepared, job_of, prepare_attempt
from cairn.runs.supervising import clear
from cairn.runtimes.base import Runtime
from cairn.runtimes.choice import runtime_for
from cairn.stack import Stack
from cairn.terminal import printable, say
from cairn.trainers import entry_point_for
from cairn.trainers.base import Checkpoint
from cairn.verdict.differences import Difference, changed_arguments, record_differences

_INPUT_KEYS = ("recipe.model", "recipe.data.", "inputs.")


@dataclass(frozen=True)
class ResumeOptions:
    """The flags of `resume` that hold for one attempt only."""

    from_step: int | None = None
    reset_optimizer: bool = False
    force: bool = False


def _choose_checkpoint(run: Run, step: int | None) -> Checkpoint | None:
    # None means a start from the beginning, which the user asked for or which loses nothing.
    complete = run.complete_checkpoints()
    if checkpoint := complete.get(max(complete, default=0) if step is None else step):
        return checkpoint
    if step == 0 or (step is None and not run.record.step and not run.trainer.saved_files(run.checkpoints)):
        return None
    if step is None:
        message = f"The run reached step {run.record.step}, but has no complete checkpoint."
        fix = f"Restore its checkpoints, or train again from the start: cairn resume {run.short_name} --from-step 0"
    else:
        message = f"The run has no complete checkpoint of step {step}."
        fix = f"Give --from-step one of: {', '.join(map(str, sorted({0, *complete})))}."
    raise CairnError(error("no-checkpoint", message, str(run.checkpoints), fix))


def _writer(record: Record, checkpoint: Checkpoint | None) -> Attempt | None:
    """Find the attempt that wrote a checkpoint. Each attempt first moves away all that follows its own start."""
    if checkpoint is None or not record.attempts:
        return None
    return next((each for each in reversed(record.attempts) if each.from_step < checkpoint.step), record.attempts[0])


def _refuse_changed_topology(run: Run, checkpoint: Checkpoint | None, devices: int) -> None:
    writer = _writer(run.record, checkpoint)
    if writer and checkpoint and checkpoint.devices and devices != writer.devices:
        message = (
            f"The checkpoint of step {checkpoint.step} has one shard for each rank, "
            f"so it needs the {counted(writer.devices, 'device')} that wrote it, not {devices}."
        )
        fix = f"Keep the topology, or `cairn merge {run.short_name}` and start a new run from the merged weights."
        raise InputError(error("topology-changed", message, str(checkpoint.folder), fix))


def _finished(run: Run, how: str) -> CairnError:
    fix = "Give a higher --steps to train on."
    return CairnError(error("finished", f"The run has already {how}.", str(run.folder), fix))


def _clear_earlier(run: Run) -> None:
    for attempt in run.record.attempts[-1:]:
        if not attempt.cleared and (left := clear(run, job_of(run, attempt))):
            raise MachineError(*(replace(finding, severity="error") for finding in left))


def _read_reward_again(run: Run, recipe: Recipe) -> list[Finding]:
    """Record the run's own copy of the reward file, which is what the trainer gets. Warn if the original differs."""
    record = run.record
    if not recipe.loose_reward:
        return []
    copy, original = recipe.loose_reward.file, record.reward_origin
    code = read_bytes(copy)
    recorded, record.reward_source = record.reward_source, code.decode(errors="surrogateescape")
    if not original or not os.access(original, os.R_OK):
        return []
    if Path(original).read_bytes().decode(errors="surrogateescape") in (recorded, record.reward_source):
        return []
    message = "This reward file differs from the run's own copy. The run continues with its copy."
    fix = f"To train with the new code, stop the run, copy the file over {display_path(copy)} and resume."
    return [warning("reward-changed", message, original, fix)]


def _differences(earlier: dict[str, Any], record: Record, recipe: Recipe) -> list[Difference]:
    entry_point = entry_point_for(recipe)
    implied = {f"argv.{key}" for key in (*entry_point.resume_keys, *entry_point.step_keys)}
    return [each for each in record_differences([earlier, asdict(record)]) if each.key not in implied]


def _refuse_ignored_settings(run: Run, recipe: Recipe, stack: Stack, writer: Attempt) -> None:
    changed = changed_arguments(writer.argv, run.record.argv)
    if keys := entry_point_for(recipe).overridden_by_checkpoint(recipe, stack, changed):
        message = f"The checkpoint holds the optimizer's settings, so the trainer would ignore your {', '.join(keys)}."
        fix = (
            "Add --reset-optimizer to load only the weights: the new values then apply, and the optimizer's state "
            "and the warm-up start again. Or keep the checkpoint's values."
        )
        raise CairnError(error("optimizer-restored", message, recipe.where_setting(keys[0]), fix))


def _other_inputs(run: Run, differences: Sequence[Difference]) -> list[Finding]:
    if not (keys := [each.key for each in differences if each.key.startswith(_INPUT_KEYS)]):
        return []
    message = f"The checkpoint was trained with another model or other data: {', '.join(keys[:3])}."
    fix = "Restore them, or start a new run. --force continues all the same, and the record says so."
    return [error("inputs-changed", message, str(run.folder), fix)]


def _unless_forced(errors: Sequence[Finding], force: bool) -> list[Finding]:
    if errors and not force:
        raise CairnError(*errors)
    return [forced_past(finding) for finding in errors]


def _move_later_checkpoints(run: Run, checkpoint: Checkpoint | None) -> list[Finding]:
    # The trainer would write over the checkpoints after the one that it starts from.
    trainer, step = run.trainer, checkpoint.step if checkpoint else None
    kept = run.folder / f"checkpoints-before-attempt-{len(run.record.attempts) + 1}"
    later = [path for path, saved in trainer.saved_files(run.checkpoints).items() if step is None or saved > step]
    for path in later:
        target = kept / path.relative_to(run.checkpoints)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)
    trainer.mark_latest(run.checkpoints, step)
    if not later:
        return []
    message = "Later checkpoints were moved here, so that this attempt does not overwrite them."
    return [warning("checkpoints-moved", message, str(kept), "Delete the folder when you no longer need them.")]


def prepare_resume(
    run: Run, root: Path, overrides: Overrides, options: RunOptions, asked: ResumeOptions, runtime: Runtime | None
) -> Prepared:
    """Prepare the next attempt of a claimed run. A refusal leaves its folder as it was."""
    record, recipe = run.record, with_pinned_runs(run.recipe(overrides=overrides), root)
    resolved = resolve(recipe, root, options, trusted_stack(run, recipe))
    resolved = replace(resolved, runtime=runtime or runtime_for(options.runtime or record.runtime))
    recipe, stack = resolved.recipe, resolved.stack
    unchanged = options.steps == record.options.steps and recipe.to_yaml() == record.recipe
    if asked.from_step is None and record.status == "passed" and unchanged:
        raise _finished(run, f"passed, at step {record.step}")
    checkpoint = _choose_checkpoint(run, asked.from_step)
    last = options.steps or (record.total_steps if unchanged else None)
    if checkpoint and last and resolved.trainer.steps_up_to(checkpoint.step) >= last:
        raise _finished(run, f"reached step {checkpoint.step}")
    _refuse_changed_topology(run, checkpoint, recipe.nodes * recipe.devices)

    record.keep_provenance()
    writer = _writer(record, checkpoint)
    compared = writer or next(reversed(record.attempts), None)
    earlier = record.as_of(compared) if compared else None
    record.options = options
    record.set_recipe(recipe, stack)
    notes = _read_reward_again(run, recipe) + changed_originals(record.code_origins, resolved.code, run.folder)
    force = options.force or asked.force
    record.findings = preflight(resolved, force=force, resumed=checkpoint.step if checkpoint else None)
    _clear_earlier(run)
    merge_parents(resolved)
    start = checkpoint.folder.relative_to(run.folder) if checkpoint else None
    prepared = prepare_attempt(run, resolved, LaunchTarget(checkpoint=start, reset_optimizer=asked.reset_optimizer))

    differences = _differences(earlier, record, recipe) if earlier else []
    if compared and earlier:
        say(f"Differences from attempt {compared.number}:" if differences else "Nothing differs from the record.")
    for each in differences:
        say(printable(f"  {each}"))
    if checkpoint:
        notes += _unless_forced(resolved.entry_point.resume_errors(recipe), asked.force)
    if writer:
        notes += _unless_forced(_other_inputs(run, differences), asked.force)
        if not asked.reset_optimizer:
            _refuse_ignored_settings(run, recipe, stack, writer)

    run.create_layout()
    notes += _move_later_checkpoints(run, checkpoint)
    if checkpoint:
        optimizer = ", with a new optimizer" if asked.reset_optimizer else ""
        say(f"Resuming from step {checkpoint.step}{optimizer}.")
    else:
        say("Starting from the beginning.")
    about = {"findings": notes, "differences": [each.to_json() for each in differences]}
    about_start = {"from_step": checkpoint.step, "reset_optimizer": asked.reset_optimizer} if checkpoint else {}
    return replace(prepared, about={**about, **about_start})


def from_last_checkpoint(run: Run, steps: int | None = None) -> ResumeOptions:
    """Return how to go on with nobody to ask: as the last attempt did, or from a checkpoint that it wrote."""
    step, last = step_to_resume_from(run, steps), next(reversed(run.record.attempts), None)
    return ResumeOptions(step or 0, reset_optimizer=bool(last and last.reset_optimizer and last.from_step == step))
