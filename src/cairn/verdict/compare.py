from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Any

from cairn.findings import Finding, InputError, error
from cairn.metrics import Metrics, curve, metric_names
from cairn.metrics.quantities import all_names
from cairn.verdict.arms import other_settings
from cairn.verdict.judgement import (
    LARGEST_VALUE,
    MARGIN,
    Judgement,
    Margin,
    Verdict,
    judge_curves,
    shared_steps,
    usable,
)
from cairn.verdict.source import Source
from cairn.verdict.validation import is_validation, judge_validation

THROUGHPUT_STEPS = 4
_SUPPORTING = ("reward", "validation", "response_length")
_ROUNDING = 1e-3  # of a curve's range
_CONSOLE_DECIMALS = 3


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


def _judge(metric: str, sources: Sequence[Source], margin: Margin, deciding: bool) -> list[Judgement]:
    curves = [curve(source.metrics, metric) for source in sources]
    if lacking := [source.name for source, values in zip(sources, curves, strict=True) if not values]:
        detail = f"It is missing from {' and '.join(lacking)}. --metric names another."
        return [Judgement(metric, "inconclusive", "missing-metric", detail)]
    if is_validation(metric):
        return judge_validation(metric, [source.metrics for source in sources], margin, deciding)
    names = [metric_names(source.metrics, metric) for source in sources]
    if metric in ("throughput", "mismatch") and any(other != names[0] for other in names):
        return [Judgement(metric, "inconclusive", "missing-metric", "The trainers define it differently.")]
    return [replace(judge_curves(names[0][0], curves[0], curves[1:], margin), deciding=deciding)]


def _same_numbers(one: Metrics, other: Metrics) -> bool:
    """Tell whether all that both hold is equal, rounding aside. Two runs differ at least in their timings."""
    names = all_names(one).keys() & all_names(other).keys()
    compared = False
    for name in names or ["reward"]:
        ours, theirs = curve(one, name), curve(other, name)
        pairs = [(ours[step], theirs[step]) for step in ours if usable(ours[step]) and step in theirs]
        tolerance = _ROUNDING * (max(pairs)[0] - min(pairs)[0]) if pairs else 0
        for a, b in pairs:
            if not (abs(a - b) <= tolerance or round(a, _CONSOLE_DECIMALS) == b or round(b, _CONSOLE_DECIMALS) == a):
                return False
            compared = True
    return compared


def _same_run(run: Source, other: Source) -> bool:
    if run.record and other.record:
        return all(run.record.get(key) == other.record.get(key) for key in ("id", "created", "host"))
    return _same_numbers(run.metrics, other.metrics)


def _objection(run: Source, references: Sequence[Source]) -> tuple[str, str] | None:
    """Say why these runs cannot prove a reproduction, however well their curves agree."""
    for source in (run, *references):
        if source.status == "failed":
            return "run-failed", f"{source.name} failed, so it proves nothing. `cairn explain` says why."
    for other in references:
        if _same_run(run, other):
            return "same-run", f"{run.name} and {other.name} are one run, or hold the same numbers. Name another run."
    return None


def _upstream(sources: Sequence[Source]) -> dict[str, Any]:
    """Return the measures of verl's Ascend quick start. They count noise as error, so they do not decide."""
    measures: dict[str, Any] = dict.fromkeys(
        ("reward_error", "reward_error_relative", "within_bar", "throughput_ratio")
    )
    run, *references = rewards = [curve(source.metrics, "reward") for source in sources]
    if shared := [step for step in shared_steps(rewards) if all(usable(values[step]) for values in rewards)]:
        expected = {step: fmean(other[step] for other in references) for step in shared}
        measures["reward_error"] = absolute = fmean(abs(run[step] - expected[step]) for step in shared)
        if level := abs(fmean(expected.values())):
            measures.update(reward_error_relative=absolute / level, within_bar=absolute / level <= MARGIN)
    if len({tuple(metric_names(source.metrics, "throughput")) for source in sources}) == 1:
        speeds = [curve(source.metrics, "throughput") for source in sources]
        first = shared_steps(speeds)[:THROUGHPUT_STEPS]
        ours, *theirs = (sum(values[step] for step in first) for values in speeds)
        if len(first) == THROUGHPUT_STEPS and all(0 < speed < LARGEST_VALUE for speed in (ours, *theirs)):
            measures["throughput_ratio"] = ours / fmean(theirs)
    return {**measures, "bar": MARGIN}


def main_metric(sources: Sequence[Source]) -> str:
    """Choose what to judge. Distillation and SFT may have no reward, and a table may hold only validation."""
    candidates = ("distillation_loss", "reward", "loss", "validation")
    return next((name for name in candidates if any(metric_names(each.metrics, name) for each in sources)), "reward")


def _check_margins(margin: float | None, absolute_margin: float | None) -> None:
    problems: list[Finding] = []
    if margin is not None and not 0 < margin < 1:
        problems.append(error("usage", f"The margin {margin:g} is no fraction.", "--margin", "For 4%, write 0.04."))
    if absolute_margin is not None and not 0 < absolute_margin < math.inf:
        problems.append(
            error("usage", "The margin must be above 0.", "--absolute-margin", "Give it in the metric's unit.")
        )
    if problems:
        raise InputError(*problems)


def compare(
    run: Source,
    references: Sequence[Source],
    *,
    metrics: Sequence[str] = (),
    margin: float | None = None,
    absolute_margin: float | None = None,
) -> Comparison:
    """Judge `run` against one or more references.

    Each of `metrics` must be shown to lie within the margin. By default that is the reward or the distillation loss,
    and a gap in a validation set or in response length counts against the run.
    """
    _check_margins(margin, absolute_margin)
    if not references:
        raise InputError(error("usage", "There is no reference to compare with.", fix="Give at least one."))
    sources = [run, *references]
    mocks = [source.name for source in sources if source.mock]
    if 0 < len(mocks) < len(sources):
        summary = f"Mock against real: {' and '.join(mocks)} ran on a mock device, which says nothing about hardware."
        return Comparison("inconclusive", "mock-against-real", summary, None, None, True, (), {})
    if len(references) > 1 and (keys := other_settings(references)):
        summary = f"The references differ in {', '.join(keys[:3])}, so they are not seeds of one experiment."
        summary += " Name those of one setting; `cairn report` ranks different ones."
        return Comparison("inconclusive", "references-differ", summary, None, None, bool(mocks), (), {})
    deciding = list(dict.fromkeys(metrics)) or [main_metric(sources)]
    judgements = [each for name in deciding for each in _judge(name, sources, Margin(margin, absolute_margin), True)]
    for name in () if metrics else _SUPPORTING:
        if name not in deciding:
            judgements += [
                each for each in _judge(name, sources, Margin(margin), False) if each.reason != "missing-metric"
            ]
    diverged = [each for each in judgements if each.verdict == "diverged"]
    unproven = [each for each in judgements if each.deciding and each.verdict == "inconclusive"]
    cause = (diverged or unproven or judgements)[0]
    result = Comparison(
        cause.verdict,
        cause.reason,
        f"{cause.metric}: {cause.detail}",
        cause.metric,
        cause.from_step,
        bool(mocks),
        (*judgements,),
        _upstream(sources),
    )
    if not diverged and (objection := _objection(run, references)):
        return replace(result, verdict="inconclusive", reason=objection[0], summary=objection[1], metric=None)
    return result
