"""The verdict on one curve. docs/methods.md gives the method, and docs/verification.md its error rates."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cairn.metrics import Curve
from cairn.verdict.learning import MIN_VALUES, Values, clear_change, final_drop, step_noise

Verdict = Literal["reproduced", "diverged", "inconclusive"]
Doubt = tuple[str, str]  # a reason's code and a sentence

MARGIN = 0.04  # verl's own bar for the reward error between NPU and GPU
WIDEST_MARGIN = 0.2  # of what the reference learnt
LAG = 3  # steps by which equal runs may be out of step
MIN_STEPS_SAME = 20
MIN_COVERAGE = 0.9
LARGEST_VALUE = 1e100  # squares of larger values overflow
_SCORE = re.compile(r"reward|score|(?<![a-z])acc(uracy)?(?![a-z])", re.IGNORECASE)
_LOSS = re.compile(r"distillation[/_]loss")


@dataclass(frozen=True)
class Margin:
    """What the user allows. With neither value, the margin follows the reference."""

    share: float | None = None  # of the reference's mean
    absolute: float | None = None

    @property
    def given(self) -> bool:
        return self.share is not None or self.absolute is not None

    def around(self, level: float) -> float:
        return self.absolute or (self.share or MARGIN) * abs(level)


@dataclass(frozen=True)
class Judgement:
    metric: str
    verdict: Verdict
    reason: str  # a code
    detail: str  # a sentence
    steps: int = 0  # how many are shared
    from_step: int | None = None
    run_mean: float | None = None
    reference_mean: float | None = None
    margin: float | None = None  # in the metric's own unit
    interval: tuple[float, float] | None = None  # 90% confidence, for the mean of run less reference
    deciding: bool = True  # False: it can show divergence, but need not prove sameness


def usable(value: float) -> bool:
    return abs(value) < LARGEST_VALUE


def gap_text(*ends: float) -> str:
    """Write a gap or its interval. Ends that read the same are one number, and zero has no sign."""
    return " to ".join(dict.fromkeys(f"{end:+.3g}" if end else "0" for end in ends))


def is_score(metric: str) -> bool:
    return bool(_SCORE.search(metric))


def shared_steps(curves: Sequence[Curve]) -> list[int]:
    return sorted(set(curves[0]).intersection(*curves[1:]))


class Aligned:
    """A run and its references at the steps where all have a finite value."""

    def __init__(self, curves: Sequence[Curve]) -> None:
        self.curves, shared = curves, shared_steps(curves)
        self.broken = [step for step in shared if not all(usable(values[step]) for values in curves)]
        self.steps = sorted(set(shared).difference(self.broken))
        table = np.array([[values[step] for step in self.steps] for values in curves], dtype=float)
        self.run: Values = table[0]
        self.references: Values = table[1:]
        self.expected: Values = self.references.mean(axis=0)
        self.level = float(self.expected.mean()) if self.steps else 0.0

    def shortfall(self, needed: int) -> Doubt | None:
        """Say why these steps cannot prove sameness, whatever their values."""
        steps = self.steps
        if self.broken:
            return "not-finite", f"A reference is not a finite number at step {self.broken[0]}."
        if len(steps) < needed:
            note = " Their values are identical." if steps and (self.references == self.run).all() else ""
            return "too-few-steps", f"Too few steps: {len(steps)} are shared, and a proof needs {needed}.{note}"
        first, last = min(map(min, self.curves)), max(map(max, self.curves))
        if steps[-1] - steps[0] < MIN_COVERAGE * (last - first):
            detail = f"No clear gap, but the runs share only steps {steps[0]} to {steps[-1]} of {first} to {last}."
            return "lengths-differ", f"{detail} --steps {steps[0]}:{steps[-1]} judges that part alone."
        return None


def weigh(metric: str, aligned: Aligned, margin: float, lag: int, doubt: Doubt | None, fewest: int) -> Judgement:
    """Judge the gap against a margin in the metric's unit. A `doubt` rules out `reproduced`, but not `diverged`."""
    from cairn.verdict.equivalence import examine  # SciPy is slow to load

    steps, (run, *references) = aligned.steps, aligned.curves
    for step in aligned.broken:
        if usable(run[step]) != any(usable(other[step]) for other in references):
            detail = f"At step {step} it is {run[step]:.4g}, against {references[0][step]:.4g} in the reference."
            return Judgement(metric, "diverged", "not-finite", detail, len(steps) + len(aligned.broken), step)
    result = Judgement(metric, "inconclusive", *(doubt or ("too-few-steps", "Too few steps.")), len(steps))
    if steps:
        result = replace(result, run_mean=float(aligned.run.mean()), reference_mean=aligned.level, margin=margin)
    if len(steps) < fewest:
        return result
    found = examine(np.array(steps, dtype=float), aligned.run, aligned.references, margin, lag)
    result = replace(result, interval=(found.low, found.high))
    if stretch := found.apart or found.out_of_step:
        first, side = steps[stretch.first], "above" if stretch.gap > 0 else "below"
        detail = f"From step {first} to {steps[stretch.last]} it lies {abs(stretch.gap):.3g} {side} the reference"
        detail += f" on average; the margin is {margin:.3g}."
        if found.apart:
            return replace(result, verdict="diverged", reason="gap", detail=detail, from_step=first)
        doubt = doubt or ("out-of-step", f"{detail} Being up to {lag} steps early or late could explain that.")
    if doubt:
        return replace(result, reason=doubt[0], detail=doubt[1])
    mean, interval = gap_text(found.gap), gap_text(found.low, found.high)
    gap = f"mean gap over {len(steps)} steps is {mean}" + ("" if interval == mean else f" (90% confidence: {interval})")
    if -margin < found.low and found.high < margin:
        detail = f"The {gap}, within the margin of ±{margin:.3g}."
        return replace(result, verdict="reproduced", reason="within-margin", detail=detail)
    advice = "More steps or more references narrow it."
    if found.spread:
        advice = f"The references differ among themselves by {found.spread:.3g} (standard deviation): add more."
    detail = f"Too noisy to tell: the {gap}, neither within nor beyond ±{margin:.3g}. {advice}"
    return replace(result, reason="too-noisy", detail=detail)


def learning_doubt(learnt: float, expected: float) -> Doubt | None:
    """Object unless the reference learnt something, and the run between half and twice as much."""
    if not expected:
        detail = "The reference does not clearly rise or fall, so there is no learning to reproduce."
        return "nothing-learnt", f"{detail} --margin or --absolute-margin compares the levels alone."
    if not 0.5 <= learnt / expected <= 2:
        return "learning-differs", f"From start to end it moves by {learnt:+.3g}, and the reference by {expected:+.3g}."
    return None


def _learning_margin(aligned: Aligned) -> tuple[float, Doubt | None]:
    """Allow one step's noise, within bounds that follow what the reference learnt. No unit or zero enters."""
    noise = float(np.mean([step_noise(values) for values in aligned.references]))
    # Runs that see the same prompts in the same order share most of their noise, and should agree more closely.
    noise = min(noise, step_noise(aligned.run - aligned.expected) / (1 + 1 / len(aligned.references)) ** 0.5)
    if not (change := clear_change(aligned.expected)):
        return noise, learning_doubt(0, 0)
    margin = min(max(noise, MARGIN * abs(change.size)), WIDEST_MARGIN * abs(change.size))
    return margin, learning_doubt(change.of(aligned.run), change.size)


def _collapse(aligned: Aligned, better: int, margin: float) -> Doubt | None:
    """Object to a drop in the last steps, which is too short to move any mean."""
    run, expected = aligned.run, aligned.expected
    for name, ours, theirs in (("The run", run, expected), ("The reference", expected, run)):
        if count := final_drop(better * ours, better * theirs, margin):
            ends = f"{ours[-count:].mean():.3g} from step {aligned.steps[-count]}, against {theirs[-count:].mean():.3g}"
            return "ends-apart", f"{name} gets worse at its very end: {ends}. More steps would show if it recovers."
    return None


def _unshared_end(aligned: Aligned, better: int, margin: float) -> Doubt | None:
    """Object to a drop in the steps by which the run is longer than its references."""
    run = aligned.curves[0]
    values = np.array([run[step] for step in sorted(run)])
    if max(run) == aligned.steps[-1]:
        return None
    last_known = np.full(len(values), aligned.expected[-len(aligned.steps) // 4 :].mean())
    if all(map(usable, values)) and not final_drop(better * values, better * last_known, margin):
        return None
    detail = f"The run gets worse after step {aligned.steps[-1]}, where the reference ends."
    return "ends-apart", f"{detail} --steps {aligned.steps[-1]} judges only the steps before."


def judge_curves(metric: str, run: Curve, references: Sequence[Curve], margin: Margin | None = None) -> Judgement:
    margin, aligned = margin or Margin(), Aligned([run, *references])
    allowed, doubt = margin.around(aligned.level), None
    # Lengths, times and the like have a true zero and need not change, so a share of their mean suits them.
    better = -1 if _LOSS.search(metric) else 1 if is_score(metric) else 0
    if better and not margin.given:
        allowed, doubt = _learning_margin(aligned)
    doubt = aligned.shortfall(MIN_STEPS_SAME) or doubt
    if better and not doubt:
        doubt = _collapse(aligned, better, allowed) or _unshared_end(aligned, better, allowed)
    return weigh(metric, aligned, allowed, 0 if margin.given else LAG, doubt, MIN_VALUES)
