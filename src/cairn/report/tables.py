"""The table of a verdict or a ranking, with the notes under it."""

from __future__ import annotations

import math
import re
import string
from collections.abc import Sequence

from cairn.verdict.compare import Comparison
from cairn.verdict.judgement import gap_text
from cairn.verdict.ranking import Ranking

_CHANGES_REWARD = re.compile(r"reward|(^|\.)data\.train$|temperature|response.len")
MOCK_SPEC = "env.CAIRN_MOCK_SPEC"  # a page of JSON, which follows from the recipe and the code

Table = tuple[Sequence[str], Sequence[Sequence[str]]]  # headers and rows


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def first_letters(count: int) -> list[str]:
    return [string.ascii_uppercase[index % 26] + str(index // 26 or "") for index in range(count)]


def judgement_table(comparison: Comparison) -> Table:
    rows = [
        (
            each.metric,
            each.verdict if each.deciding or each.verdict != "inconclusive" else "not decided",
            str(each.steps),
            number(each.run_mean),
            number(each.reference_mean),
            gap_text(*each.interval) if each.interval else "-",
            "-" if each.margin is None else f"±{each.margin:.3g}",
        )
        for each in comparison.judgements
    ]
    return ("Metric", "Finding", "Steps", "Run", "Reference", "Gap (90% confidence)", "Margin"), rows


def upstream_lines(comparison: Comparison) -> list[str]:
    measures, lines = comparison.upstream, []
    if measures.get("reward_error") is not None:
        line = f"Mean reward error: {measures['reward_error']:.3g} absolute"
        if measures["reward_error_relative"] is not None:
            line += f", {measures['reward_error_relative']:.1%} relative"
            if measures["within_bar"] or comparison.verdict != "reproduced":
                line += f", {'within' if measures['within_bar'] else 'above'} verl's bar of {measures['bar']:.0%}"
            else:
                line += f". verl's quick start allows {measures['bar']:.0%} for this measure"
        lines.append(f"{line}. It counts step-to-step noise as error, so it does not decide.")
    if measures.get("throughput_ratio") is not None:
        lines.append(f"Throughput ratio over the first four steps: {measures['throughput_ratio']:.3f}.")
    return lines


def ranking_table(ranking: Ranking) -> Table:
    largest = max(abs(each.score or 0) for each in ranking.standings) or 1
    decimals = min(max(2 - math.floor(math.log10(largest)), 1), 12)
    rows = [
        (
            letter,
            "-" if not each.ranks else " to ".join(map(str, dict.fromkeys(each.ranks))),
            each.arm.label,
            "-" if each.score is None else f"{each.score:.{decimals}f}",
            "-" if each.spread is None else f"{each.spread:.{decimals}f}",
            f"{len(each.scores)} of {len(each.arm.runs)}" if each.left_out else str(len(each.arm.runs)),
        )
        for letter, each in zip(first_letters(len(ranking.standings)), ranking.standings, strict=True)
    ]
    return ("", "Rank", "Arm", "Score", "Spread", "Runs"), rows


def ranking_notes(ranking: Ranking) -> list[str]:
    notes = []
    if ranking.steps:
        first, last = ranking.steps
        span = f"at step {last}" if first == last else f"over steps {first} to {last}"
        notes.append(
            f"The score is the mean {ranking.metric} {span}; the spread is its standard deviation between runs."
        )
    if any(each.ranks and each.ranks[0] < each.ranks[1] for each in ranking.standings):
        notes.append("A rank such as 1 to 2 covers every place that the noise allows.")
    keys = {key for each in ranking.standings for key in each.arm.settings}
    if ranking.metric == "reward" and (own := sorted(filter(_CHANGES_REWARD.search, keys))):
        notes.append(f"The arms differ in {own[0]}, which can move the reward by itself: try --metric validation.")
    runs = [run for each in ranking.standings for run in each.arm.runs]
    replaced = [set((run.record.get("effective") or {}).get("set", ())) for run in runs if run.mock]
    if shrunk := sorted(keys.intersection(*replaced)) if replaced else []:
        notes.append(f"A mock run sets its own {shrunk[0]}, so these runs did not use the values in their labels.")
    return notes + [f"{run} is left out: {why}." for each in ranking.standings for run, why in each.left_out.items()]
