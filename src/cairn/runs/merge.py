from __future__ import annotations

import contextlib
import secrets
import shutil
import time
from dataclasses import replace
from pathlib import Path

from cairn.explain import explain_logs
from cairn.files import locked
from cairn.findings import CairnError, InputError, error
from cairn.plan import ResolvedRun
from cairn.recipe.models import merged_folder, weights_folder
from cairn.runs.folder import Run
from cairn.runs.kept_stack import trusted_stack
from cairn.runs.lineage import parent_runs
from cairn.runs.shell import one_node
from cairn.runs.starting import job_of, open_attempt
from cairn.terminal import working


def merge_checkpoint(run: Run, root: Path, step: int | None, target: Path | None) -> tuple[int, Path]:
    """Turn a checkpoint, by default the last complete one, into Hugging Face weights. Return its step and where."""
    recipe, complete = run.recipe(), run.complete_checkpoints()
    checkpoint = complete.get(max(complete, default=0) if step is None else step)
    if checkpoint is None:
        message = f"The run has no complete checkpoint{'' if step is None else f' of step {step}'}."
        fix = f"It has those of steps {', '.join(map(str, complete))}." if complete else "Let it reach its first save."
        raise CairnError(error("no-checkpoint", message, str(run.checkpoints), fix))
    target = (target or run.folder / merged_folder(checkpoint.step)).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(error("exists", "This is not an empty folder.", str(target), "Name another with --out."))

    options = replace(run.record.options, runtime=run.record.runtime, device_ids=(), secrets=())
    unfinished = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    with (
        one_node(recipe, trusted_stack(run, recipe), root, options, (), root / "cache", 1) as (scratch, prepared),
        contextlib.ExitStack() as cleanup,
    ):
        cleanup.callback(shutil.rmtree, scratch.folder, ignore_errors=True)
        unfinished.mkdir(parents=True)
        cleanup.callback(shutil.rmtree, unfinished, ignore_errors=True)
        source = prepared.resolved.runtime.mount(checkpoint.folder, f"/cairn/checkpoint/{checkpoint.folder.name}")
        output = prepared.resolved.runtime.mount(unfinished, "/cairn/merged", writable=True)
        argv = run.trainer.merge_argv(recipe, prepared.resolved.stack, source.target, output.target)
        plan = replace(prepared.plan, argv=argv, mounts=(*prepared.plan.mounts, source, output), secrets=())
        job = job_of(scratch, open_attempt(scratch, replace(prepared, plan=plan)), prepared)
        with working(f"Merging the checkpoint of step {checkpoint.step}"), contextlib.closing(job):
            job.start(plan, {})
            job.follow()
            while (ended := job.exits()[0]) is None:
                time.sleep(0.2)
        if ended.code != 0:
            log = Path(shutil.copyfile(scratch.log(), run.folder / "merge.log"))
            raise CairnError(*explain_logs([log], recipe, failed=True))
        unfinished.rename(target)
    return checkpoint.step, target


def merge_parents(run: ResolvedRun) -> None:
    """Make Hugging Face weights of the earlier runs' checkpoints that this run reads."""
    for role, parent, step in parent_runs(run.recipe, run.root):
        place = weights_folder(run.recipe.all_models[role])
        is_read = not run.mock or run.mock.real_inputs or place in run.mock.kept_inputs
        if is_read:
            with locked(parent.folder / ".merging", f"Waiting for another merge of {parent.short_name}"):
                if not (run.root / place).exists():
                    merge_checkpoint(parent, run.root, step, None)
