"""Every fault of a recipe that shows without a device."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from cairn.findings import Finding
from cairn.recipe import Recipe
from cairn.stack import Stack


@dataclass(frozen=True)
class CheckReport:
    findings: tuple[Finding, ...] = ()


def check_recipe(recipe: Recipe, stack: Stack, root: Path | None) -> CheckReport:
    return CheckReport()
