from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from cairn.findings import CairnError, Finding, InputError, error
from cairn.recipe import Recipe
from cairn.recipe.catalogue import catalogue_rows
from cairn.stack import Stack
from cairn.trainers.base import Coverage, Criterion, EntryPoint, FinishedMock, Invocation, MockConfig, Paths
from cairn.trainers.checkpoints import KeptCheckpoints
from cairn.trainers.slime.command import invocation
from cairn.trainers.slime.retention import kept_checkpoints
from cairn.trainers.slime.settings import Settings, read_settings

if TYPE_CHECKING:
    from cairn.checks.context import CheckContext
    from cairn.trainers.layouts import LayoutSpace

MODULES = {"ppo": "train", "async": "train_async"}  # by `entry`
_OVERRIDE = "override-opt-param-scheduler"
_OPTIMIZER_FLAG = re.compile(r"(critic-|min-|start-|end-)?(lr|weight-decay)\b|adam-|sgd-|optimizer$")


def _first_syncs_the_reference(settings: Settings) -> bool:
    # The trainer loads the reference last, and only offloading makes it return to the actor before the first sync.
    returns = settings.pools.colocate or any(map(settings.get, ("offload", "offload-train", "keep-old-actor")))
    return settings.needs_reference and settings.generates and not returns


class Train(EntryPoint):
    step_keys = ("num-rollout", "num-epoch")
    resume_keys = ("load", "ckpt-step", "critic-load", "no-load-optim", _OVERRIDE)

    def __init__(self, module: str, sources: Mapping[str, str] | None = None) -> None:
        self.module, self._sources = module, sources or {}

    def with_sources(self, sources: Mapping[str, str]) -> Train:
        return Train(self.module, sources)

    def invocation(self, recipe: Recipe, stack: Stack, paths: Paths, root: Path | None) -> Invocation:
        return invocation(self.module, read_settings(recipe, root), paths)

    def shrink(
        self, recipe: Recipe, stack: Stack, root: Path | None, steps: int | None, nodes: int, real_inputs: bool
    ) -> MockConfig:
        from cairn.trainers.slime.mock.checkouts import has_checkouts
        from cairn.trainers.slime.mock.launch import launch_check
        from cairn.trainers.slime.mock.shrinking import shrink_for_training

        if real_inputs:
            message = f"A mock run of {recipe.trainer} cannot use your weights."
            fix = "Drop --real-inputs. With the trainer's checkouts, --mock still tries your rows and your reward."
            raise InputError(error("mock-unsupported", message, "--real-inputs", fix))
        if has_checkouts(recipe.trainer, self._sources):
            return shrink_for_training(recipe, root, steps, nodes, self.module)
        return launch_check(read_settings(self.with_steps(recipe, steps) if steps else recipe, root), nodes)

    def judge(self, run: FinishedMock) -> Sequence[Criterion]:
        from cairn.trainers.slime.mock.criteria import judge_training
        from cairn.trainers.slime.mock.launch import judge_launch

        return judge_training(run) if run.steps or run.features else judge_launch(run)

    def coverage(self, run: FinishedMock) -> Sequence[Coverage]:
        from cairn.trainers.slime.mock.coverage import coverage

        return coverage(run)

    def check(self, context: CheckContext) -> None:
        from cairn.trainers.slime.rules import apply_rules

        apply_rules(context)

    def layouts(self, context: CheckContext) -> LayoutSpace | None:
        from cairn.trainers.slime.layouts import layout_space

        return layout_space(context)

    def with_steps(self, recipe: Recipe, steps: int) -> Recipe:
        return recipe.with_settings({"num-rollout": steps}, "--steps", without=["num-epoch"])

    def total_steps(self, recipe: Recipe, stack: Stack) -> int | None:
        settings = read_settings(recipe)
        if settings.evaluates_only:
            return 0
        rows, prompts = catalogue_rows(recipe.data["train"], "train"), settings.size("rollout-batch-size")
        epochs = settings.size("num-epoch")
        return settings.size("num-rollout") or (rows // prompts * epochs if rows and prompts and epochs else None)

    def steps_due(self, recipe: Recipe, stack: Stack, log: str) -> int | None:
        settings = read_settings(recipe)
        # With num-epoch, the count depends on how many rows the trainer's filters leave.
        return 0 if settings.evaluates_only else settings.size("num-rollout") or None

    def kept_checkpoints(
        self, recipe: Recipe, stack: Stack, steps: int | None, resumed: int | None
    ) -> Sequence[KeptCheckpoints]:
        return kept_checkpoints(read_settings(recipe), steps, resumed)

    def overridden_by_checkpoint(self, recipe: Recipe, stack: Stack, keys: Sequence[str]) -> list[str]:
        return [] if recipe.settings.get("no-load-optim") else list(filter(_OPTIMIZER_FLAG.match, keys))

    def resuming(self, recipe: Recipe, stack: Stack, checkpoint: str, reset_optimizer: bool) -> Recipe:
        settings, folder = read_settings(recipe), PurePosixPath(checkpoint)
        if recipe.trainer == "slime" and settings.bridge:
            message = "In bridge mode slime 0.2.2 always begins at rollout 0, so it would repeat its steps and data."
            fix = "`cairn merge` gives the weights so far. A run in raw mode (with models.ref) can be resumed."
            raise CairnError(error("slime-resume", message, settings.where("megatron-to-hf-mode"), fix))
        # The data loader's place is kept beside the checkpoints, so the trainer is given their common folder.
        changes = {"load": str(folder.parent), "ckpt-step": int(folder.name.removeprefix("iter_"))}
        if settings.pools.critic:
            changes["critic-load"] = f"{folder.parent}/critic"
        if not settings.get("use-checkpoint-opt-param-scheduler"):  # or a new length of the run stops Megatron
            changes[_OVERRIDE] = True
        if reset_optimizer:
            changes["no-load-optim"] = True
        if _first_syncs_the_reference(settings) and recipe.entry != "async":
            # The old actor is loaded after the reference. With an interval above 1, which this program reads for
            # nothing else, it is a copy of the actor at every step, so the same is learnt.
            changes |= {"keep-old-actor": True, "update-weights-interval": 2}
        return recipe.with_settings(changes, "resume")

    def resume_errors(self, recipe: Recipe) -> Sequence[Finding]:
        settings = read_settings(recipe)
        if recipe.entry != "async" or not _first_syncs_the_reference(settings):
            return []
        message = f"Asynchronous {recipe.trainer} samples the first rollouts after a resume from the reference model."
        fix = "--force accepts two such steps, with a lower reward and a high mismatch. Or start a new run."
        key = "use-kl-loss" if settings.get("use-kl-loss") else "kl-coef"
        return [error("slime-resume", message, settings.where(key), fix)]
