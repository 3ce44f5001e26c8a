"""Gives rules their inputs, and collects their findings."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cairn.findings import Finding, InputError, Severity
from cairn.inputs.integrity import fetch_command
from cairn.inputs.shape import Shape, shape_of
from cairn.recipe import Recipe, model_config
from cairn.recipe.models import is_on_hub, model_field
from cairn.sizes import GIB
from cairn.stack import Stack

if TYPE_CHECKING:
    from cairn.inputs.python_source import Source
    from cairn.recipe.code import Code

_SEARCH_LIMIT = 4096


@dataclass(frozen=True)
class Setting:
    """A setting under its trainer's own name, for rules that several trainers share."""

    value: Any
    name: str
    where: str = ""  # empty for a default

    def __str__(self) -> str:
        return f"{self.name} ({self.value})"


@dataclass(frozen=True)
class OutsideImport:
    """A module that the user's code imports, and does not hold itself."""

    module: str  # the top-level one
    where: str
    certain: bool  # the import runs whenever the trainer starts
    beside: Path  # the file that imports it, or the recipe
    whole: str  # the module with its dots


@dataclass(frozen=True)
class Term:
    name: str
    size: float  # bytes
    lower: str  # how to make it smaller
    involved: tuple[Setting, ...] = ()  # the settings to blame
    certain: bool = False  # no run can do with less


@dataclass(frozen=True)
class EngineNeed:
    """An inference engine on one device, in bytes."""

    weights: float
    per_token: float  # of its cache
    least: float  # that it starts with
    taken: float  # its share of the device


@dataclass(frozen=True)
class Phase:
    name: str
    terms: tuple[Term, ...]
    on_host: bool = False  # per node; otherwise per device
    doubtful: float = 0  # bytes that the estimate leaves out, but that may be needed
    least: tuple[Term, ...] = ()  # what another moment of the phase holds, if more of that is certain
    engine: EngineNeed | None = None  # if an inference engine works in this phase

    @property
    def size(self) -> float:
        return sum(term.size for term in self.terms)

    @property
    def is_training(self) -> bool:
        return not (self.engine or self.on_host)

    @property
    def largest(self) -> Term:
        return max(self.terms, key=lambda term: term.size)

    def to_json(self) -> dict[str, Any]:
        return {
            "phase": self.name,
            "per": "node" if self.on_host else "device",
            "gib": round(self.size / GIB, 2),
            "terms": {term.name: round(term.size / GIB, 2) for term in self.terms},
            "largest": self.largest.name,
            "lower": self.largest.lower,
        }


@dataclass
class CheckContext:
    recipe: Recipe
    stack: Stack
    root: Path | None
    unpinned: str = ""  # the flag because of which the lock does not say what will run
    findings: list[Finding] = field(default_factory=list)
    batch: list[str] = field(default_factory=list)  # prompts -> samples -> updates -> per device
    memory: list[Phase] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # what was not checked, and why
    steps: int | None = None  # how many the run takes, where the training rows were counted
    # For the stack's known defects: any setting, and what follows from several, such as `backend`.
    trainer_fact: Callable[[str], Setting] = lambda name: Setting(None, name)
    engine: str = ""  # the package that serves the models
    remote_code: bool = False  # a model may bring its own classes
    config_changes: dict[str, Any] = field(default_factory=dict)  # what settings replace in the model's config.json
    reward_function: ast.FunctionDef | ast.AsyncFunctionDef | None = None  # if the reward file defines it
    reward_source: Source | None = None
    code: Code = field(default_factory=dict)
    imports: list[OutsideImport] = field(default_factory=list)  # what that code takes from the image
    _shapes: dict[str, Shape | None] = field(default_factory=dict)

    def report(self, severity: Severity, code: str, message: str, where: str, fix: str) -> None:
        self.findings.append(Finding(code, severity, message, where, fix))

    def error(self, code: str, message: str, where: str, fix: str) -> None:
        self.report("error", code, message, where, fix)

    def warning(self, code: str, message: str, where: str, fix: str) -> None:
        self.report("warning", code, message, where, fix)

    def stack_finding(self, severity: Severity, code: str, message: str, where: str, fix: str) -> None:
        """Report what holds for the stack's own image. With other software it can only be a warning."""
        if not self.recipe.accelerator.has_images:
            return
        if self.unpinned:
            severity, message = "warning", f"Not checked with {self.unpinned}. On the stack itself: {message}"
        self.report(severity, code, message, where, fix)

    def blame(self, *involved: Setting) -> str:
        """Choose where to report these values: at a flag, else in the recipe's own file, else in a base."""
        places = [setting.where for setting in involved if setting.where]
        return max(places, key=self.recipe.precedence_at, default=f"{self.recipe.file}:1")

    def model(self, role: str = "model") -> Setting:
        key = model_field(role)
        return Setting(self.recipe.all_models.get(role), key, self.recipe.origins.get(key, ""))

    def shape(self, role: str = "model") -> Shape | None:
        """Return a model's dimensions. Where they are unknown, the report says so once."""
        if role not in self._shapes:
            self._shapes[role] = self._read_shape(role)
        return self._shapes[role]

    def _read_shape(self, role: str) -> Shape | None:
        if not (name := self.recipe.all_models.get(role)):
            return None
        try:
            config = model_config(name, self.root)
        except InputError as problem:
            self.findings += problem.findings
            return None
        if config is None:
            message = (
                f"{name} is not in the catalogue and has no config.json here. Skipped: heads, layers and experts "
                "against the parallel sizes, the position limit, the weight bucket, and memory."
            )
            fix = f"Check the name. {fetch_command(self.recipe, '--only', 'config')} gets its configuration, "
            fix += f"or put its config.json in weights/{name}/ under the data root."
            fix = fix if is_on_hub(name) else "Check the path: a model's folder holds its config.json."
            self.warning("unknown-model", message, self.blame(self.model(role)), fix)
            return None
        if not (shape := shape_of(name, {**config, **(self.config_changes if role == "model" else {})})):
            self.skipped.append(f"the shape of {name}: its config.json does not use the usual names")
        return shape


def divisors(number: int) -> list[int]:
    small = [d for d in range(1, min(int(number**0.5), _SEARCH_LIMIT) + 1) if number % d == 0]
    return sorted({*small, *(number // d for d in small)})


def nearest(value: int, valid: Callable[[int], bool], among: Iterable[int] | None = None) -> list[int]:
    """Return the closest valid values below and above."""
    if among is None:
        among = range(max(1, value - _SEARCH_LIMIT), value + _SEARCH_LIMIT)
    candidates = list(among)
    below = next((c for c in reversed(candidates) if c < value and valid(c)), None)
    above = next((c for c in candidates if c > value and valid(c)), None)
    return [candidate for candidate in (below, above) if candidate is not None]


def multiples_near(value: int, unit: int) -> list[int]:
    below = value // unit * unit
    return [multiple for multiple in (below, below + unit) if multiple and multiple != value]


def either(*fixes: str) -> str:
    return " Or ".join([*fixes[:1], *(fix[0].lower() + fix[1:] for fix in fixes[1:])])


def set_to(name: str, values: Sequence[int], otherwise: str = "") -> str:
    if not values:
        return otherwise or f"No value of {name} fits the other sizes: change those first."
    return f"Set {name} to {' or '.join(map(str, values))}."
