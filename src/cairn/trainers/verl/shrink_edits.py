"""Keeps the account of what mock mode changes in a recipe's settings."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from cairn.findings import Finding, warning
from cairn.recipe import Recipe
from cairn.trainers.base import Change

ORIGIN = "mock mode"
ACTOR, ROLLOUT = "actor_rollout_ref.actor", "actor_rollout_ref.rollout"

Tolerable = Callable[[Any], bool]


def always(value: Any) -> bool:
    return True


def never(value: Any) -> bool:
    return False


def between(least: float, most: float) -> Tolerable:
    return lambda value: type(value) is int and least <= value <= most


def at_most(most: float) -> Tolerable:
    return between(1, most)


class Edits:
    def __init__(self, recipe: Recipe) -> None:
        self.original = recipe
        self.values: dict[str, Any] = {}
        self.changes: list[Change] = []
        self.findings: list[Finding] = []

    def get(self, key: str, default: Any = None) -> Any:
        return self.values.get(key, self.original.settings.get(key, default))

    def size(self, key: str, default: int) -> int:
        """A positive whole setting; `default` where the recipe has none."""
        value = self.get(key)
        return value if type(value) is int and value > 0 else default

    def keys(self, *endings: str, under: str = "") -> list[str]:
        """The recipe's settings, not null, that end so. verl repeats one size under many parents."""
        settings = self.original.settings
        return [
            key for key in settings if key.endswith(endings) and key.startswith(under) and settings[key] is not None
        ]

    def given(self, key: str) -> bool:
        return self.original.from_command_line(f"settings.{key}")

    def set(self, key: str, value: Any, reason: str, keep: Tolerable = always) -> Any:
        """Changes a setting and returns what it now is.

        A value from the command line stays if `keep` accepts it. Otherwise it gives way, with a warning.
        """
        before = self.get(key)
        if before == value:
            return value
        if self.given(key):
            if keep(before):
                return before
            message = f"The mock run uses {key}={value}, not your {before}: {reason}."
            fix = "Your value was checked at full size, and a run without --mock uses it."
            self.findings.append(warning("mock-overrides-set", message, self.original.where_setting(key), fix))
        self.values[key] = value
        self.changes.append(Change(key, before, value, reason))
        return value

    def cap(self, key: str, most: int, reason: str, keep: Tolerable = always, default: int = 1) -> int:
        """Lowers a size to `most`, and returns the size in force. `default` is verl's."""
        if self.size(key, default) > most:
            self.set(key, most, reason, keep)
        return self.size(key, default)

    def recipe(self) -> Recipe:
        return self.original.with_settings(self.values, ORIGIN)
