"""One run's metrics as a table for the terminal, as CSV and as JSON."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, TextIO

from cairn.findings import InputError, counted, did_you_mean, error
from cairn.metrics import QUANTITIES, Metrics, quantity
from cairn.metrics.collecting import MOCK_MARK
from cairn.metrics.quantities import all_names, matching_names
from cairn.metrics.rows import packed
from cairn.metrics.tables import write_csv
from cairn.report.tables import number
from cairn.verdict.source import Source

_OVERVIEW = (
    "reward",
    "distillation_loss",
    "loss",
    "validation",
    "validation_loss",
    "response_length",
    "grad_norm",
    "throughput",
    "step_time",
)
_MAX_COLUMNS, _MAX_ROWS, _MAX_FIGURES = 8, 1000, 60


def _names_for(name: str, logged: Mapping[str, object], owner: str, flag: str) -> list[str]:
    if not (found := matching_names(logged, name) or [each for each in logged if fnmatchcase(each, name)]):
        present = (each for each in QUANTITIES if matching_names(logged, each))
        fix = did_you_mean(name, [*logged, *present]) or "`cairn metrics RUN --csv` prints every metric that there is."
        raise InputError(error("no-metric", f"{owner} has no {name}.", flag, fix))
    return found


def figures_for(wanted: Sequence[str], sources: Sequence[Source], flag: str) -> list[str]:
    """Return the metrics to draw. A quantity stays one, so that runs of two trainers share its figure."""
    if not (logged := {name: None for source in sources for name in all_names(source.metrics)}):
        return []
    found = {name: _names_for(name, logged, sources[0].name, flag) for name in wanted}
    figures = [each for name, names in found.items() for each in ([name] if name in QUANTITIES else names)]
    if len(figures) > _MAX_FIGURES:
        message = f"This asks for {len(figures)} figures, and the limit is {_MAX_FIGURES}."
        raise InputError(error("usage", message, flag, "Give a narrower pattern."))
    return figures


def select(source: Source, wanted: Sequence[str]) -> Source:
    """Return only the metrics that are named, by quantity, own name or pattern."""
    if not wanted or not source.metrics:
        return source
    logged = all_names(source.metrics)
    chosen = [each for name in wanted for each in _names_for(name, logged, source.name, "--metric")]
    kept = (
        (step, {name: values[name] for name in chosen if name in values}) for step, values in source.metrics.items()
    )
    return replace(source, metrics={step: packed(values) for step, values in kept if values})


def overview(metrics: Metrics, *, everything: bool) -> tuple[list[str], list[list[str]], str]:
    logged, steps = all_names(metrics), list(metrics)
    main = [name for name in _OVERVIEW if matching_names(logged, name)]
    columns = list(logged) if everything else main or list(logged)[:_MAX_COLUMNS]
    shown = steps if len(steps) <= _MAX_ROWS else steps[: _MAX_ROWS // 2] + steps[-_MAX_ROWS // 2 :]
    rows = [[str(step), *(number(quantity(metrics[step], name)) for name in columns)] for step in shown]
    if len(shown) < len(steps):
        rows.insert(_MAX_ROWS // 2, ["..."])
    note = f"{counted(len(steps), 'step')}, {counted(len(logged), 'metric')}."
    if reward := columns is main and matching_names(logged, "reward"):
        note += f" The reward is {reward[0]}."
    if len(columns) < len(logged) or len(shown) < len(steps):
        note += " --csv and --json give them all."
    return ["step", *columns], rows, note


def write_table(source: Source, file: TextIO) -> None:
    mark = {MOCK_MARK: 1} if source.mock and source.metrics else {}
    steps = ((step, dict(values.items(), **mark)) for step, values in source.metrics.items())
    write_csv(steps, [*all_names(source.metrics), *mark], file)


def json_steps(source: Source) -> list[dict[str, Any]]:
    return [{"step": step, "metrics": values} for step, values in source.metrics.items()]
