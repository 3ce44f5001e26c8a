"""What a report says, before it becomes a page, a picture or Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from cairn.files import parse_yaml
from cairn.findings import Finding
from cairn.metrics import curve
from cairn.metrics.history import last_step
from cairn.registry import trainer_names
from cairn.report.tables import (
    MOCK_SPEC,
    Table,
    first_letters,
    judgement_table,
    number,
    ranking_notes,
    ranking_table,
    upstream_lines,
)
from cairn.secrets import mask, record_secrets, reported_value
from cairn.terminal import printable
from cairn.trainers import trainer_for
from cairn.verdict.arms import arms_of, is_seed, run_labels
from cairn.verdict.compare import Comparison, compare, main_metric
from cairn.verdict.differences import ABSENT, Difference, record_differences
from cairn.verdict.expect import Assessment, assess, reference_curves
from cairn.verdict.health import HealthWatch, check_health
from cairn.verdict.ranking import Ranking, direction, rank
from cairn.verdict.source import Source

MOCK_NOTICE = "Mock data: a tiny model on a CPU. It is no evidence for a result on hardware."
_SUMMARY_STEPS = 10


def recipe_of(source: Source) -> Mapping[str, Any]:
    recipe: Mapping[str, Any] = parse_yaml(source.record["recipe"], source.name).data if source.record else {}
    return recipe


def health_of(source: Source) -> list[Finding]:
    watch = HealthWatch(recipe_of(source).get("settings"), source.mock)
    return [*source.findings, *check_health(source.metrics, watch)]


@dataclass(frozen=True)
class Group:
    """What gets one colour: a run, or in a ranking the seeds of an arm."""

    letter: str
    label: str
    runs: Sequence[Source]

    @property
    def letters(self) -> list[str]:
        return [f"{self.letter}.{n}" for n, _ in enumerate(self.runs, 1)] if len(self.runs) > 1 else [self.letter]


@dataclass(frozen=True)
class Report:
    name: str
    groups: Sequence[Group]  # the run and then its references, or the arms, best first
    comparison: Comparison | None = None
    ranking: Ranking | None = None
    assessments: Sequence[Assessment] = ()  # of the first run
    drawn: Sequence[str] = ()  # the metrics that were asked for

    @property
    def sources(self) -> list[Source]:
        return [run for group in self.groups for run in group.runs]

    @cached_property
    def health(self) -> list[tuple[str, Finding]]:
        """Return each warning with its run's letter."""
        found = zip(self.letters, map(health_of, self.sources), strict=True)
        return [(letter, finding) for letter, findings in found for finding in findings]

    @cached_property
    def differences(self) -> list[Difference]:
        records = [source.record for source in self.sources if source.record]
        implied = {MOCK_SPEC, *(f"argv.{key}" for record in records for key in _resume_keys(record))}
        found = [each for each in record_differences(records) if each.key not in implied]
        if len(set(resets := tuple(map(_optimizer_resets, records)))) > 1:
            found.append(Difference("reset_optimizer", resets))
        return [replace(each, values=tuple(_shown(each.key, value) for value in each.values)) for each in found]

    @property
    def mock(self) -> bool:
        return any(source.mock for source in self.sources)

    @property
    def letters(self) -> list[str]:
        return [letter for group in self.groups for letter in group.letters]

    @property
    def headline(self) -> tuple[str, str]:
        if self.comparison:
            return self.comparison.verdict, self.comparison.summary
        if self.ranking:
            return self.ranking.verdict.replace("-", " "), self.ranking.summary
        record = self.sources[0].record
        if not record:
            return "no verdict", "One log alone has nothing to be judged against; --also names a reference."
        met = [each.status == "met" for each in self.assessments if each.status != "not judged"]
        judged = f"Expectations met: {sum(met)} of {len(met)}." if met else "No expectation applies to it."
        findings = [finding for attempt in record["attempts"][-1:] for finding in attempt["findings"]]
        causes = [finding["message"] for finding in findings if finding["severity"] == "error"]
        resumed = [f"It was resumed from step {each['from_step']}." for each in record["attempts"][1:][-1:]]
        return record["status"], mask(" ".join([*causes[:1], judged, *resumed]), record_secrets([record]))

    def _difference_table(self) -> Table:
        """Give each group one column, which lists its runs' values where they differ."""
        owners = [group.letter for group in self.groups for run in group.runs if run.record]
        rows = []
        for each in self.differences:
            cells: dict[str, list[str]] = {}
            for letter, value in zip(owners, each.values, strict=True):
                cells.setdefault(letter, []).append(value)
            rows.append((each.key, *(", ".join(dict.fromkeys(values)) for values in cells.values())))
        return ("Field", *dict.fromkeys(owners)), rows

    def notes(self) -> list[str]:
        """Return what stands under the verdict's table."""
        if self.ranking:
            return ranking_notes(self.ranking)
        return upstream_lines(self.comparison) if self.comparison else []

    def tables(self) -> dict[str, Table]:
        swept = (source.record.get("sweep", {}) for source in self.sources)
        seeds = [", ".join(str(value) for key, value in sweep.items() if is_seed(key)) for sweep in swept]
        tables: dict[str, Table] = {
            "Ranking": ranking_table(self.ranking) if self.ranking else ((), ()),
            "Comparison": judgement_table(self.comparison) if self.comparison else ((), ()),
            "Runs": (
                (
                    "",
                    "Name",
                    *(["Seed"] if any(seeds) else []),
                    "Status",
                    "Device",
                    "Stack",
                    "Steps",
                    "Reward, first 10",
                    "Reward, last 10",
                    "Last validation",
                ),
                [
                    (letter, source.name, *([seed or "-"] if any(seeds) else []), *_run_row(source))
                    for letter, source, seed in zip(self.letters, self.sources, seeds, strict=True)
                ],
            ),
            "Resumes": (
                ("Run", "From step", "Changed", "Was", "Now"),
                [
                    (letter, *row)
                    for letter, source in zip(self.letters, self.sources, strict=True)
                    for row in _resume_rows(source)
                ],
            ),
            "Expectations": (
                ("Name", "Outcome", "Measured", "Source"),
                [(each.name, each.status, each.detail, each.source) for each in self.assessments],
            ),
            "Health": (
                ("Run", "Where", "Warning", "What to do"),
                [(letter, finding.where, finding.message, finding.fix) for letter, finding in self.health],
            ),
            DIFFERENCES: self._difference_table(),
        }
        secrets = record_secrets([source.record for source in self.sources if source.record])
        return {
            title: (headers, [[readable(mask(cell, secrets)) for cell in row] for row in rows])
            for title, (headers, rows) in tables.items()
            if rows
        }


DIFFERENCES = "What differs between the records"


def readable(text: str) -> str:
    return printable(text.encode(errors="backslashreplace").decode()).replace("\n", " ")


def _shown(key: str, value: str) -> str:
    return value if value == ABSENT else reported_value(key, value)


def _resume_keys(record: Mapping[str, Any]) -> set[str]:
    """Name the settings by which a resumed run's last command finds its checkpoint."""
    if len(record["attempts"]) < 2 or (trainer := record["stack"]["trainer"]) not in trainer_names():
        return set()
    return {key for entry in trainer_for(trainer).entry_points.values() for key in entry.resume_keys}


def _optimizer_resets(record: Mapping[str, Any]) -> str:
    steps = [f"at step {each['from_step']}" for each in record["attempts"] if each.get("reset_optimizer")]
    return ", ".join(steps) or ABSENT


def _resume_rows(source: Source) -> Iterator[tuple[str, ...]]:
    for attempt in source.record.get("attempts", ())[1:]:
        step, changes = str(attempt["from_step"]), attempt.get("differences")
        for each in changes or ():
            yield step, each["key"], _shown(each["key"], each["was"]), _shown(each["key"], each["now"])
        if not changes:
            yield step, "none recorded", "-", "-"


def _run_row(source: Source) -> tuple[str, ...]:
    stack, rewards = source.record.get("stack", {}), list(curve(source.metrics, "reward").values())
    ends = [sum(part) / len(part) if part else None for part in (rewards[:_SUMMARY_STEPS], rewards[-_SUMMARY_STEPS:])]
    chip = recipe_of(source).get("hardware", {}).get("chip", "-").upper()
    return (
        source.status or "-",
        "mock (CPU)" if source.mock else chip,
        f"{stack['trainer']} {stack['trainer_version']}, CANN {stack['cann']}" if stack else "-",
        f"{min(source.metrics)} to {last_step(source.metrics)}" if source.metrics else "none",
        *map(number, ends),
        number(next(reversed(curve(source.metrics, "validation").values()), None)),
    )


def _stored_references(run: Source) -> list[Source]:
    """Return the curves of the main metric that the run's recipe holds."""
    return [
        Source(each["run"], {step: {entry["metric"]: value} for step, value in values.items()}, run.mock)
        for entry in recipe_of(run).get("expect", {}).values()
        if entry.get("mock", False) == run.mock and entry["metric"] == main_metric([run])
        for each, values in zip(entry.get("curves", ()), reference_curves(entry), strict=True)
    ]


def make_report(sources: Sequence[Source], drawn: Sequence[str] = (), **judging: Any) -> Report:
    # `judging` is for `compare`. One run alone is drawn beside its recipe's reference, if that has one.
    run, *references = sources
    shown = sources if references else [run, *_stored_references(run)]
    labelled = zip(first_letters(len(shown)), run_labels(shown), shown, strict=True)
    return Report(
        run.name,
        [Group(letter, label, [source]) for letter, label, source in labelled],
        comparison=compare(run, references, **judging) if references else None,
        assessments=assess(recipe_of(run).get("expect", {}), run.metrics, run.mock),
        drawn=drawn,
    )


def make_ranking(
    name: str, sources: Sequence[Source], metrics: Sequence[str] = (), drawn: Sequence[str] = ()
) -> Report:
    """Rank by the first of `metrics` of which more or less is better, or else by the main metric."""
    ranking = rank(arms_of(sources), next(filter(direction, metrics), None) or main_metric(sources))
    lettered = zip(first_letters(len(ranking.standings)), ranking.standings, strict=True)
    groups = [Group(letter, each.arm.label, each.arm.runs) for letter, each in lettered]
    return Report(name, groups, ranking=ranking, drawn=drawn)
