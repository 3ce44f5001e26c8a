from __future__ import annotations

from typing import Any

from cairn.recipe import Recipe
from cairn.stack import Stack
from cairn.trainers.mock_edits import MockEdits
from cairn.trainers.verl.settings import Settings


class Edits(MockEdits):
    def __init__(self, recipe: Recipe, stack: Stack, *, real_inputs: bool) -> None:
        super().__init__(recipe)
        self.real_inputs, self._stack = real_inputs, stack
        self.settings = Settings(recipe, stack)

    def get(self, key: str) -> Any:
        return self.settings[key]

    def size(self, key: str, otherwise: int = 1) -> int:
        return self.settings.count(key, otherwise)

    def written(self, key: str) -> str:
        entry = self.settings.given.get(self.settings.name(key))
        return entry.written if entry else self.settings.name(key) if self.settings.is_sft else key

    def use(self, recipe: Recipe) -> None:
        self.recipe, self.settings = recipe, Settings(recipe, self._stack)

    def keys(self, *endings: str) -> list[str]:
        """Return the recipe's settings, not null, that end so. verl repeats one size under many parents."""
        own = self.settings.own_config
        written = dict.fromkeys([*self.settings.given, *(own.values if own else ())])
        return [key for key in written if key.endswith(endings) and self.get(key) is not None]
