from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cairn.cli.command import Result, command
from cairn.cli.flags import RUN_FLAGS, View
from cairn.findings import CairnError, InputError, error
from cairn.paths import data_root, display_path
from cairn.run_options import RunOptions
from cairn.terminal import print_text, printable, say

if TYPE_CHECKING:
    from cairn.recipe import Overrides, Recipe


def _accepts_mock(recipe: Recipe) -> bool:
    from cairn.host.readiness import has_devices

    if not (sys.stdin.isatty() and sys.stderr.isatty()) or has_devices(recipe.accelerator):
        return False
    print(
        "This machine has no device. Run in mock mode on the CPU (--mock)? [y/N] ", end="", file=sys.stderr, flush=True
    )
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _offering_mock(recipe: Recipe, options: RunOptions) -> RunOptions:
    return replace(options, mock=options.mock or (not options.hosts and _accepts_mock(recipe)))


def _run_one(recipe: str, overrides: Overrides, options: RunOptions, view: View, root: Path) -> Result:
    from cairn.cli.loading import load_for
    from cairn.cli.starting import start_run
    from cairn.cli.summary import unstarted_result
    from cairn.plan import resolve

    try:
        loaded = load_for(recipe, overrides, root)
        options = _offering_mock(loaded, options)
        return start_run(resolve(loaded, root, options), view)
    except CairnError as problem:
        return unstarted_result(problem, options.mock)


def _run_sweep(
    recipe: str, sweep: Sequence[str], overrides: Overrides, options: RunOptions, view: View, root: Path
) -> Result:
    from cairn.cli.summary import unstarted_result
    from cairn.cli.sweeping import run_sweep
    from cairn.files import read_yaml
    from cairn.recipe import find_recipe
    from cairn.runs.sweeps.grid import RecipeSource, combinations

    try:
        grid, path = combinations(sweep), find_recipe(recipe)
        source = RecipeSource(read_yaml(path), path, overrides)
        options = _offering_mock(source.recipe(grid[0]), options)
        return run_sweep(source, grid, root, options, view)
    except CairnError as problem:
        result = unstarted_result(problem, options.mock)
        return replace(result, data={**result.data, "runs": []})


@command(
    "run",
    example=(
        "cairn run dapo_qwen3_8b --mock\ncairn run dapo_qwen3_14b --hosts ssh://npu0,ssh://npu1 --detach\n"
        "cairn run dapo_qwen3_8b --name lr --sweep actor_rollout_ref.actor.optim.lr=1e-6,3e-6 --sweep data.seed=1,2"
    ),
    run_flags=RUN_FLAGS,
    sweep="KEY=a,b,c: one run for each value, or each combination if repeated. Called again, it finishes the rest.",
    junit="Also write the verdict to this file, as JUnit XML.",
)
def run(
    recipe: str,
    overrides: Overrides,
    options: RunOptions,
    view: View,
    sweep: tuple[str, ...] = (),
    junit: str | None = None,
    data_path: str | None = None,
) -> Result:
    """Check a recipe, build what is missing, run it and record the run."""
    if junit and view.detach:
        raise InputError(error("usage", "A detached run has no verdict yet.", "--junit", "Drop one of the two flags."))
    if sweep:
        result = _run_sweep(recipe, sweep, overrides, options, view, data_root(data_path))
    else:
        result = _run_one(recipe, overrides, options, view, data_root(data_path))
    if junit:
        from cairn.cli.junit import write_junit

        write_junit(Path(junit), Path(recipe).stem, result.data, result.findings)
    return result


@command(
    "resume",
    example="cairn resume last\ncairn resume last --steps 200\ncairn resume last --from-step 40",
    from_step="Continue from this step's checkpoint (default: the last complete one). 0 starts from the beginning.",
    reset_optimizer="Load only the weights, so that changed optimizer settings apply. The warm-up starts again.",
    force="Continue with another model or other data, past errors, or when the run's machine is gone.",
    run_flags=("steps", "hosts", "device_ids", "secret", "restarts", "wait"),
)
def resume(
    run: str,
    overrides: Overrides,
    options: RunOptions,
    view: View,
    from_step: int | None = None,
    reset_optimizer: bool = False,
    force: bool = False,
    data_path: str | None = None,
) -> Result:
    """Continue a run from a checkpoint, after listing what differs from the attempt that wrote it."""
    from cairn.cli.starting import detachable
    from cairn.runs import find_run, resuming

    found = find_run(run, data_root(data_path))
    earlier = found.record.options
    options = replace(
        earlier, **{**options.given(), "secrets": tuple(dict.fromkeys([*earlier.secrets, *options.secrets]))}
    )
    asked = resuming.ResumeOptions(from_step, reset_optimizer, force)
    result = detachable(view, partial(resuming.resume, found, found.root(data_path), overrides, options, asked))
    differences = [] if result.data.get("waiting") else found.record.attempts[-1].differences
    return replace(result, data={**result.data, "differences": differences})


@command(
    "shell",
    example="cairn shell dapo_qwen3_8b\ncairn shell dapo_qwen3_8b --mock --command 'npu-smi info'",
    command="Run this in bash and leave.",
    run_flags=("mock", "runtime", "image", "source", "device_ids", "privileged", "secret"),
)
def shell(
    recipe: str, overrides: Overrides, options: RunOptions, command: str | None = None, data_path: str | None = None
) -> Result:
    """Open a shell in a recipe's container, with its devices and mounts."""
    from cairn.cli.loading import load_for
    from cairn.runs.shell import open_shell

    code, kept = open_shell(load_for(recipe, overrides, data_root(data_path)), data_root(data_path), options, command)
    if kept:
        say(f"What the shell wrote is in {printable(display_path(kept))}")
    return Result({"exit_code": code, "dir": str(kept) if kept else None}, exit_code=code)


@command(
    "merge",
    example="cairn merge last --out my-model",
    step="The checkpoint's step (default: the last complete one).",
    out="A new folder for the weights (default: merged/step-N in the run's folder).",
)
def merge(run: str, step: int | None = None, out: str | None = None, data_path: str | None = None) -> Result:
    """Turn a run's checkpoint into Hugging Face weights, with the trainer's own merger."""
    from cairn.runs import find_run
    from cairn.runs.merge import merge_checkpoint

    found = find_run(run, data_root(data_path))
    merged, folder = merge_checkpoint(found, found.root(data_path), step, Path(out) if out else None)
    what = "the model" if found.record.options.reads_inputs else "the tiny mock model"
    return Result(
        {"id": found.id, "step": merged, "dir": str(folder), "mock": found.record.mock},
        lambda: print_text(f"Step {merged} of {what}, as Hugging Face weights: {display_path(folder)}"),
    )
