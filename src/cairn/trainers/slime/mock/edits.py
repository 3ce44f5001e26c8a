from __future__ import annotations

from pathlib import Path
from typing import Any

from cairn.findings import InputError, error
from cairn.recipe import Recipe
from cairn.trainers.base import Change
from cairn.trainers.mock_edits import ORIGIN, MockEdits
from cairn.trainers.slime.settings import read_settings, settings_with


class Edits(MockEdits):
    def __init__(self, recipe: Recipe, root: Path | None) -> None:
        super().__init__(recipe)
        self.root = root
        self.real = self.settings = read_settings(recipe, root)

    def get(self, key: str) -> Any:
        return self.settings.get(key)

    def size(self, key: str, otherwise: int = 1) -> int:
        return self.settings.size(key) or otherwise

    def written(self, key: str) -> str:
        return self.settings.written(key)

    def use(self, recipe: Recipe) -> None:
        self.recipe, self.settings = recipe, settings_with(recipe, self.real.config)  # no edit names another model

    def remove(self, flag: str, reason: str) -> None:
        """Take a setting out, so that the flag is derived or has the trainer's default."""
        written = self.written(flag)
        if keys := [key for key in self.recipe.settings if key.partition(".")[0] == written]:
            self.changes.append(Change(written, self.settings.given[written], None, reason))
            self.use(self.recipe.with_settings({}, ORIGIN, without=keys))

    def unsupported(self, message: str, where: str, fix: str = "") -> InputError:
        fix = f"{fix} Without --source, the mock run checks the launch.".strip()
        return InputError(error("mock-unsupported", message, where, fix))
