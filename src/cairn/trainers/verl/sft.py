from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from cairn.recipe import Recipe
from cairn.stack import Stack
from cairn.trainers.base import Criterion, EntryPoint, FinishedMock, MockConfig
from cairn.trainers.verl.ppo import Ppo
from cairn.trainers.verl.settings import Settings

_EPOCH_LENGTH = re.compile(r"Epoch [0-9]+/[0-9]+: .*?[0-9]+/([0-9]{1,12}) \[")


class Sft(Ppo):
    """Supervised fine-tuning. It shares PPO's engine, and with that its schedule, checkpoints and resuming."""

    data_format = "verl-sft"
    resume_keys = ("trainer.resume_mode", "trainer.resume_from_path", "checkpoint.load_contents")

    def shrink(
        self, recipe: Recipe, stack: Stack, root: Path | None, steps: int | None, nodes: int, real_inputs: bool
    ) -> MockConfig:
        from cairn.trainers.verl.mock.sft import shrink

        return shrink(recipe, stack, root, steps, nodes, real_inputs)

    def judge(self, run: FinishedMock) -> Sequence[Criterion]:
        from cairn.trainers.verl.mock.judge import judge_sft

        return judge_sft(run)

    def evaluating(self, recipe: Recipe, stack: Stack, samples: int | None) -> Recipe:
        return EntryPoint.evaluating(self, recipe, stack, samples)

    def steps_due(self, recipe: Recipe, stack: Stack, log: str) -> int | None:
        settings = Settings(recipe, stack)
        if not (epoch := _EPOCH_LENGTH.search(log)):
            return self.total_steps(recipe, stack)
        by_epochs = int(epoch[1]) * settings.count("trainer.total_epochs")
        return settings.count("trainer.total_training_steps", by_epochs) or None
