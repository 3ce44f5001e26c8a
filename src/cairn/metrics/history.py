"""The steps of one run, in the order of logging. A resume replaces steps; a second run is refused."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from cairn.findings import InputError, error
from cairn.metrics.quantities import QUANTITIES, Metrics, all_names
from cairn.metrics.rows import joined, packed

Steps = dict[int, dict[str, float]]
PackedSteps = dict[int, Mapping[str, float]]

# A trainer logs these once a step. It may log timings and validation again, or late.
_TRAINING = frozenset(
    name
    for kind in ("reward", "distillation_loss", "grad_norm", "policy_loss")
    for name in (kind, *QUANTITIES[kind].names)
)


def is_training(values: Mapping[str, float]) -> bool:
    return not values.keys().isdisjoint(_TRAINING)


def counts_updates(name: str) -> bool:
    """Tell slime's `train/` metrics, numbered by optimizer update, from those numbered by rollout."""
    return name.startswith("train/")


def last_step(metrics: Metrics, default: int = 0) -> int:
    """Return the last step that a run logged. Where a rollout has several updates, their numbers run ahead of it."""
    if any(name.startswith("rollout/") for name in all_names(metrics)):
        return max(step for step, values in metrics.items() if not all(map(counts_updates, values)))
    return max(metrics, default=default)


def differing(old: Mapping[str, float], new: Mapping[str, float]) -> list[str]:
    if old.items() == new.items():
        return []
    changed = (name for name, value in new.items() if name in old and old[name] != value)
    return [name for name in changed if not (math.isnan(old[name]) and math.isnan(new[name]))]


class SecondRunError(Exception):
    """The steps go back in a way that no resume explains."""

    def at(self, where: str, fix: str) -> InputError:
        return InputError(error("several-runs", f"The file holds more than one run: {self}.", where, fix))


class History:
    """Collects values that share one step counter. A table's rows may have any order; a log's lines may not."""

    def __init__(self, *, is_log: bool) -> None:
        self.steps: PackedSteps = {}
        self.checkpoint = 0  # the step that the log says the trainer has just loaded
        self.is_log = is_log
        self._last: dict[str, int] = {}  # by a line's first name, as slime has several kinds of line
        self._ascending = True
        self._echo_from: int | None = None  # where lines began that only repeat earlier ones
        self._has_repeated = False

    def add(self, step: int, values: dict[str, float]) -> bool:
        """Add a line or row, and say whether it was taken for a resume that the file does not announce."""
        kind, resumed = next(iter(values)), False
        last = self._last.get(kind, step)
        if 0 < self.checkpoint <= step and is_training(values):
            self._drop_from(step, values)
        elif (known := self.steps.get(step)) is None:
            if step < last and self.is_log and not 0 < self.checkpoint <= step:
                raise SecondRunError(f"step {step} follows step {last}")
            self._ascending &= step >= last
            self._echo_from = None
        elif changed := differing(known, values):
            resumed = self._go_back(step, values, changed)
        elif self._echo_from is None and step < last:
            self._echo_from = step
        self._last[kind] = step
        self.join(step, values)
        return resumed

    def join(self, step: int, values: dict[str, float]) -> None:
        known = self.steps.get(step)
        self.steps[step] = packed(values if known is None else joined(known, values))

    def _go_back(self, step: int, values: Mapping[str, float], changed: list[str]) -> bool:
        name = next((name for name in changed if name in _TRAINING), changed[0])
        logged = [each for each, old in self.steps.items() if name in old]
        is_start = min(step, step if self._echo_from is None else self._echo_from) <= min(logged)
        second_run = SecondRunError(f"step {step} has a second value of {name}")
        if self.is_log and name not in _TRAINING and step == max(logged) and not is_start:
            return False
        if self.is_log and not is_training(values):
            trained = max((each for each, old in self.steps.items() if is_training(old)), default=None)
            if 0 < self.checkpoint <= step or (trained is not None and (not is_start or step >= trained)):
                return False
        # Two runs that take turns repeat one step after the other.
        is_repeat = step == max(logged)
        if is_start or not self._ascending or (is_repeat and self._has_repeated):
            raise second_run
        self._has_repeated |= is_repeat
        self._drop_from(step, values)
        return True

    def _drop_from(self, step: int, values: Mapping[str, float]) -> None:
        self.steps = {each: old for each, old in self.steps.items() if each <= step}
        if not self.steps.get(step, {}).keys().isdisjoint(values):
            self.steps[step] = {name: value for name, value in self.steps[step].items() if name not in values}
        self.checkpoint, self._echo_from, self._last = 0, None, {}


def merged(parts: Iterable[PackedSteps]) -> PackedSteps:
    """Join the metrics of one run that were collected apart, by ascending step."""
    steps: PackedSteps = {}
    for part in parts:
        for step, values in part.items():
            if (known := steps.setdefault(step, values)) is not values:
                if changed := differing(known, values):
                    raise SecondRunError(f"step {step} has a second value of {changed[0]}")
                steps[step] = joined(known, values)
    return steps if (order := sorted(steps)) == list(steps) else {step: steps[step] for step in order}
