from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from cairn.findings import Finding, error
from cairn.metrics import Curve, Metrics, curve
from cairn.metrics.history import last_step
from cairn.verdict.judgement import Margin, judge_curves, usable
from cairn.verdict.learning import MIN_VALUES, clear_change
from cairn.verdict.validation import is_validation, judge_set, score_resolution

Status = Literal["met", "missed", "unproven", "not judged"]
RISE_WINDOW = 10  # upstream's reports compare the first and the last ten steps


@dataclass(frozen=True)
class Assessment:
    name: str
    status: Status
    detail: str
    source: str


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)


def _bounds(entry: Mapping[str, Any], values: list[float]) -> Iterator[tuple[Status, str]]:
    last = entry.get("last", len(values))
    if len(values) < last:
        yield "unproven", f"has {len(values)} values, fewer than the {last} to average"
        return
    mean = _mean(values[-last:])
    span = "ends at" if last == 1 else f"averages, over its last {last} values," if "last" in entry else "averages"
    # A NaN fails either comparison.
    if "at_least" in entry:
        yield "met" if mean >= entry["at_least"] else "missed", f"{span} {mean:.4g} (at least {entry['at_least']:g})"
    if "at_most" in entry:
        yield "met" if mean <= entry["at_most"] else "missed", f"{span} {mean:.4g} (at most {entry['at_most']:g})"


def _trend(entry: Mapping[str, Any], values: list[float], key: str) -> tuple[Status, str]:
    window = entry.get("last", RISE_WINDOW)
    if len(values) < 2 * window:
        return "unproven", f"has {len(values)} values, too few to compare the first {window} with the last"
    before, after = _mean(values[:window]), _mean(values[-window:])
    change, verb = (after - before, "rise") if key == "rises_by" else (before - after, "fall")
    detail = f"goes from {before:.4g} to {after:.4g} (first and last {window}; must {verb} by more than {entry[key]:g})"
    if not change > entry[key] or not all(map(usable, values)):
        return "missed", detail
    if len(values) < MIN_VALUES:
        if entry[key]:
            return "met", detail
        return "unproven", f"{detail}, but {len(values)} values cannot tell that from noise: set {key} above 0"
    clear = clear_change(np.array(values))
    if not clear or (clear.size > 0) != (key == "rises_by"):
        return "missed", f"{detail}, which its noise could explain"
    return "met", detail


def reference_curves(entry: Mapping[str, Any]) -> list[Curve]:
    return [{int(step): float(value) for step, value in each["values"].items()} for each in entry.get("curves", ())]


def _against_curves(entry: Mapping[str, Any], values: Curve, metrics: Metrics) -> tuple[Status, str]:
    references = reference_curves(entry)
    end = min(map(max, references))  # a run may go on beyond its references
    run, *references = ({step: each[step] for step in each if step <= end} for each in (values, *references))
    metric, margin = entry["metric"], Margin(entry.get("margin"), entry.get("absolute_margin"))
    if is_validation(metric):
        judgement = judge_set(metric, [run, *references], margin, score_resolution(metric, metrics))
    else:
        judgement = judge_curves(metric, run, references, margin)
    statuses: dict[str, Status] = {"reproduced": "met", "diverged": "missed", "inconclusive": "unproven"}
    return statuses[judgement.verdict], f"against the reference is {judgement.verdict}. {judgement.detail.rstrip('.')}"


def _tests(entry: Mapping[str, Any], metrics: Metrics) -> Iterator[tuple[Status, str]]:
    if not (values := curve(metrics, entry["metric"])):
        yield "unproven", "was never logged"
        return
    # slime counts from 0, and validation is logged only now and then.
    if (steps := max(len(curve(metrics, "reward")), last_step(metrics))) < entry.get("min_steps", 0):
        yield "unproven", f"is judged after {entry['min_steps']} steps, and the run has {steps}"
        return
    if "at_least" in entry or "at_most" in entry:
        yield from _bounds(entry, list(values.values()))
    yield from (_trend(entry, list(values.values()), key) for key in ("rises_by", "falls_by") if key in entry)
    if "curves" in entry:
        yield _against_curves(entry, values, metrics)


def assess(expect: Mapping[str, Any], metrics: Metrics, mock: bool) -> list[Assessment]:
    """Return every entry with its outcome. Entries for devices and for mock runs are kept apart."""
    assessments = []
    for name, entry in expect.items():
        status: Status = "not judged"
        detail = f"It applies only to {'runs on devices' if mock else 'mock runs'}."
        if entry.get("mock", False) == mock:
            outcomes = list(_tests(entry, metrics))
            status = min((each for each, _ in outcomes), key=("missed", "unproven", "met").index)
            detail = f"{entry['metric']} {' and '.join(text for _, text in outcomes)}."
        assessments.append(Assessment(name, status, detail, entry["source"]))
    return assessments


def judge_expectations(expect: Mapping[str, Any], metrics: Metrics, mock: bool) -> list[Finding]:
    """Return an error for each entry that a run misses (`expect-missed`) or cannot show (`expect-unproven`)."""
    fixes = {
        "missed": "`cairn report RUN` draws the curves and names what is unhealthy.",
        "unproven": "Let the run go to its end, with this metric logged.",
    }
    return [
        error(
            f"expect-{each.status}", each.detail, f"expect.{each.name}", fixes[each.status], [f"source: {each.source}"]
        )
        for each in assess(expect, metrics, mock)
        if each.status in fixes
    ]
