"""Did a run reproduce its references?"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from statistics import fmean
from typing import Any, Literal

from cairn.findings import Finding, InputError, error
from cairn.metrics import Curve, Metrics, curve, metric_names

Verdict = Literal["reproduced", "diverged", "inconclusive"]

MARGIN = 0.04  # verl's own bar for the reward error between NPU and GPU
MIN_STEPS_APART = 10
MIN_STEPS_SAME = 20
MIN_COVERAGE = 0.9
THROUGHPUT_STEPS = 4
LARGEST_VALUE = 1e100  # squares of larger values overflow
_SUPPORTING = ("reward", "validation", "response_length")


@dataclass(frozen=True)
class Source:
    """One run's numbers, from a run folder or from anyone's log."""

    name: str
    metrics: Metrics
    mock: bool = False
    record: Mapping[str, Any] = field(default_factory=dict)  # empty for a log


@dataclass(frozen=True)
class Judgement:
    """The verdict on one metric."""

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


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    reason: str
    summary: str
    metric: str | None  # the one that decided
    from_step: int | None
    mock: bool
    judgements: tuple[Judgement, ...]
    upstream: Mapping[str, Any]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def _usable(value: float) -> bool:
    return abs(value) < LARGEST_VALUE


def _shared_steps(curves: Sequence[Curve]) -> list[int]:
    return sorted(set(curves[0]).intersection(*curves[1:]))


def _shortfall(curves: Sequence[Curve], shared: Sequence[int]) -> tuple[str, str] | None:
    """Why these steps cannot prove sameness, whatever their values."""
    if len(shared) < MIN_STEPS_SAME:
        same = shared and all(other[step] == curves[0][step] for other in curves[1:] for step in shared)
        note = " Their values are identical." if same else ""
        return "too-few-steps", f"Too few steps: {len(shared)} are shared, and a proof needs {MIN_STEPS_SAME}.{note}"
    first, last = min(map(min, curves)), max(map(max, curves))
    if shared[-1] - shared[0] < MIN_COVERAGE * (last - first):
        detail = f"No clear gap, but the runs share only steps {shared[0]} to {shared[-1]} of {first} to {last}."
        return "lengths-differ", f"{detail} --steps {shared[0]}:{shared[-1]} judges that part alone."
    return None


def judge_curves(
    metric: str, run: Curve, references: Sequence[Curve], margin: float = MARGIN, absolute_margin: float | None = None
) -> Judgement:
    from cairn.verdict.equivalence import examine

    curves = [run, *references]
    shared = _shared_steps(curves)
    broken = [step for step in shared if not all(_usable(values[step]) for values in curves)]
    for step in broken:
        if _usable(run[step]) != any(_usable(other[step]) for other in references):
            detail = f"At step {step} it is {run[step]:.4g}, against {references[0][step]:.4g} in the reference."
            return Judgement(metric, "diverged", "not-finite", detail, len(shared), step)
    shared = sorted(set(shared).difference(broken))
    result = Judgement(metric, "inconclusive", "not-finite", "", len(shared))
    if shared:
        level = fmean(other[step] for other in references for step in shared)
        allowed = margin * abs(level) if absolute_margin is None else absolute_margin
        result = replace(result, run_mean=fmean(run[step] for step in shared), reference_mean=level, margin=allowed)
    if len(shared) >= MIN_STEPS_APART:
        found = examine([run[s] for s in shared], [[other[s] for s in shared] for other in references], allowed)
        result = replace(result, interval=(found.low, found.high))
        if apart := found.apart:
            first, side = shared[apart.first], "above" if apart.gap > 0 else "below"
            detail = f"From step {first} to {shared[apart.last]} it lies {abs(apart.gap):.3g} {side} the reference"
            detail += f" on average; the margin is {allowed:.3g}."
            return replace(result, verdict="diverged", reason="gap", detail=detail, from_step=first)
    if broken:
        return replace(result, detail=f"A reference is not a finite number at step {broken[0]}.")
    if shortfall := _shortfall(curves, shared):
        return replace(result, reason=shortfall[0], detail=shortfall[1])
    gap = (
        f"mean gap over {len(shared)} steps is {found.gap:+.3g} (90% confidence: {found.low:+.3g} to {found.high:+.3g})"
    )
    if -allowed < found.low and found.high < allowed:
        detail = f"The {gap}, within the margin of ±{allowed:.3g}."
        return replace(result, verdict="reproduced", reason="within-margin", detail=detail)
    if found.spread:
        advice = f"The references differ among themselves by {found.spread:.3g} (standard deviation): add more."
    elif abs(level) <= (found.high - found.low) * 2 and absolute_margin is None:
        advice = "The reference's mean is near zero: give --absolute-margin."
    else:
        advice = "More steps or more references narrow it."
    detail = f"Too noisy to tell: the {gap}, neither within nor beyond ±{allowed:.3g}. {advice}"
    return replace(result, reason="too-noisy", detail=detail)


def _judge(metric: str, sources: Sequence[Source], margin: float, absolute_margin: float | None) -> Judgement:
    curves = [curve(source.metrics, metric) for source in sources]
    if lacking := [source.name for source, values in zip(sources, curves, strict=True) if not values]:
        detail = f"It is missing from {' and '.join(lacking)}. --metric names another."
        return Judgement(metric, "inconclusive", "missing-metric", detail)
    names = [metric_names(source.metrics, metric) for source in sources]
    if metric in ("throughput", "mismatch") and any(other != names[0] for other in names):
        return Judgement(metric, "inconclusive", "missing-metric", "The trainers define it differently.")
    label = names[0][0] if len(names[0]) == 1 else metric
    return judge_curves(label, curves[0], curves[1:], margin, absolute_margin)


def _upstream(sources: Sequence[Source]) -> dict[str, Any]:
    """The measures of verl's Ascend quick start. They count noise as error, so they are shown but do not decide."""
    measures: dict[str, Any] = dict.fromkeys(
        ("reward_error", "reward_error_relative", "within_bar", "throughput_ratio")
    )
    run, *references = rewards = [curve(source.metrics, "reward") for source in sources]
    if shared := [step for step in _shared_steps(rewards) if all(_usable(values[step]) for values in rewards)]:
        expected = {step: fmean(other[step] for other in references) for step in shared}
        measures["reward_error"] = absolute = fmean(abs(run[step] - expected[step]) for step in shared)
        if level := abs(fmean(expected.values())):
            measures.update(reward_error_relative=absolute / level, within_bar=absolute / level <= MARGIN)
    if len({tuple(metric_names(source.metrics, "throughput")) for source in sources}) == 1:
        speeds = [curve(source.metrics, "throughput") for source in sources]
        first = _shared_steps(speeds)[:THROUGHPUT_STEPS]
        ours, *theirs = (sum(values[step] for step in first) for values in speeds)
        if len(first) == THROUGHPUT_STEPS and all(0 < speed < LARGEST_VALUE for speed in (ours, *theirs)):
            measures["throughput_ratio"] = ours / fmean(theirs)
    return {**measures, "bar": MARGIN}


def main_metric(sources: Sequence[Source]) -> str:
    """Distillation may have no reward to speak of."""
    distils = any(metric_names(source.metrics, "distillation_loss") for source in sources)
    return "distillation_loss" if distils else "reward"


def _check_margins(margin: float, absolute_margin: float | None) -> None:
    faults: list[Finding] = []
    if not 0 < margin < 1:
        faults.append(error("usage", f"The margin {margin:g} is no fraction.", "--margin", "For 4%, write 0.04."))
    if absolute_margin is not None and not 0 < absolute_margin < math.inf:
        faults.append(
            error("usage", "The margin must be above 0.", "--absolute-margin", "Give it in the metric's unit.")
        )
    if faults:
        raise InputError(*faults)


def compare(
    run: Source,
    references: Sequence[Source],
    *,
    metrics: Sequence[str] = (),
    margin: float = MARGIN,
    absolute_margin: float | None = None,
) -> Comparison:
    """Judge `run` against one or more references.

    Each of `metrics` must be shown to lie within the margin. By default that is the reward or the distillation loss,
    and a clear gap in validation score or response length also counts as divergence.
    """
    _check_margins(margin, absolute_margin)
    if not references:
        raise InputError(error("usage", "There is no reference to compare with.", fix="Give at least one."))
    sources = [run, *references]
    mocks = [source.name for source in sources if source.mock]
    if 0 < len(mocks) < len(sources):
        summary = f"Mock against real: {' and '.join(mocks)} ran on a mock device, which says nothing about hardware."
        return Comparison("inconclusive", "mock-against-real", summary, None, None, True, (), {})
    deciding = list(dict.fromkeys(metrics)) or [main_metric(sources)]
    judgements = [_judge(metric, sources, margin, absolute_margin) for metric in deciding]
    for metric in () if metrics else _SUPPORTING:
        if metric not in deciding and (extra := _judge(metric, sources, margin, None)).reason != "missing-metric":
            judgements.append(replace(extra, deciding=False))
    diverged = [each for each in judgements if each.verdict == "diverged"]
    unproven = [each for each in judgements if each.deciding and each.verdict == "inconclusive"]
    cause = (diverged or unproven or judgements)[0]
    summary = f"{cause.metric}: {cause.detail}"
    return Comparison(
        cause.verdict,
        cause.reason,
        summary,
        cause.metric,
        cause.from_step,
        bool(mocks),
        (*judgements,),
        _upstream(sources),
    )
