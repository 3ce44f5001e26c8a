"""The changes that make a recipe small enough for the mock device, each with its reason."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from cairn.findings import Finding, warning
from cairn.recipe import Recipe
from cairn.trainers.base import Change, Coverage

ORIGIN = "mock mode"
SMALL, FEW_WAYS = "sized for a CPU", "fewer ways exercise the same code"
MOST_WAYS = 4  # of a parallel size from the command line

Tolerable = Callable[[Any], bool]


def always(value: Any) -> bool:
    return True


def never(value: Any) -> bool:
    return False


def between(least: float, most: float) -> Tolerable:
    return lambda value: type(value) is int and least <= value <= most


def at_most(most: float) -> Tolerable:
    return between(1, most)


def with_hardware(recipe: Recipe, nodes: int, devices: int) -> tuple[Recipe, list[Change]]:
    sizes = {"hardware.nodes": (recipe.nodes, nodes), "hardware.devices": (recipe.devices, devices)}
    changes = [
        Change(key, old, new, "the fewest for its parallelism") for key, (old, new) in sizes.items() if old != new
    ]
    origins = {**recipe.origins, **{change.key: ORIGIN for change in changes}}
    return replace(recipe, nodes=nodes, devices=devices, origins=origins), changes


class MockEdits(ABC):
    def __init__(self, recipe: Recipe) -> None:
        self.original = self.recipe = recipe
        self.changes: list[Change] = []
        self.findings: list[Finding] = []
        self.features: list[str] = []  # that the run has to show
        self.gaps: dict[str, Coverage] = {}
        self.own_inputs: dict[str, Path] = {}

    @abstractmethod
    def get(self, key: str) -> Any:
        """Return the value in force: the mock's, the recipe's or the trainer's."""

    @abstractmethod
    def size(self, key: str, otherwise: int = 1) -> int:
        """Return the value if it is a positive whole number."""

    @abstractmethod
    def written(self, key: str) -> str:
        """Return the name under which the recipe has a setting, or would have it."""

    @abstractmethod
    def use(self, recipe: Recipe) -> None:
        """Go on with this recipe."""

    def swap(self, feature: str, detail: str) -> None:
        self.gaps.setdefault(feature, Coverage(feature, "swapped", detail))

    def skip(self, feature: str, detail: str) -> None:
        self.gaps.setdefault(feature, Coverage(feature, "not-run", detail))

    @property
    def features_to_show(self) -> tuple[str, ...]:
        return tuple(feature for feature in dict.fromkeys(self.features) if feature not in self.gaps)

    def from_command_line(self, key: str) -> bool:
        written = self.written(key)
        return written in self.recipe.settings and self.recipe.from_command_line(f"settings.{written}")

    def set(self, key: str, value: Any, reason: str, keep: Tolerable = always) -> Any:
        """Change a setting and return what it now is.

        A value from the command line stays if `keep` accepts it. Otherwise it gives way, with a warning.
        """
        before, written = self.get(key), self.written(key)
        if before == value:
            return value
        if self.from_command_line(key):
            if keep(before):
                return before
            message = f"The mock run uses {written}={value}, not your {before}: {reason}."
            fix = "Your value was checked at full size, and a run without --mock uses it."
            self.findings.append(warning("mock-overrides-set", message, self.recipe.where_setting(written), fix))
        self.changes.append(Change(written, before, value, reason))
        self.use(self.recipe.with_settings({written: value}, ORIGIN))
        return value

    def cap(self, key: str, most: int, reason: str, keep: Tolerable = always) -> int:
        if self.size(key) > most:
            self.set(key, most, reason, keep)
        return self.size(key)
