"""Datasets as their hubs have them, turned into the rows that verl reads."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cairn.findings import InputError, error, missing_extra

Row = dict[str, Any]
# Published curves were trained with these very words.
_INSTRUCTION = 'Let\'s think step by step and output the final answer after "####".'
_BOXED = "Let's think step by step and output the final answer within \\boxed{}."
_THINK = (
    "You FIRST think about the reasoning process as an internal monologue and then provide the final answer. "
    "The reasoning process MUST BE enclosed within <think> </think> tags. The final answer MUST BE put in \\boxed{}."
)
_FINAL_ANSWER = re.compile(r"#### (-?[0-9.,]+)")


def _scored(source: str, prompt: str, answer: str, extra: Row) -> Row:
    return {
        "data_source": source,
        "prompt": [{"content": prompt, "role": "user"}],
        "ability": "math",
        "reward_model": {"ground_truth": answer, "style": "rule"},
        "extra_info": dict(sorted(extra.items())),
    }


def _gsm8k(row: Row, place: Row) -> Row | None:
    final = _FINAL_ANSWER.search(row["answer"])
    return final and _scored(
        "openai/gsm8k", f"{row['question']} {_INSTRUCTION}", final[1].replace(",", ""), row | place
    )


def _gsm8k_dialogue(row: Row, place: Row) -> Row | None:
    turns = (("user", f"{row['question']} {_INSTRUCTION}"), ("assistant", row["answer"]))
    return {"messages": [{"content": content, "role": role} for role, content in turns]}


def last_boxed(solution: str) -> str | None:
    """Return the content of a solution's last \\boxed{...}. A few are written `\\boxed 2$`."""
    if "\\boxed " in solution:
        return solution.rpartition("\\boxed ")[2].partition("$")[0]
    _, found, rest = solution.rpartition("\\boxed{")
    depth = 1
    for at, character in enumerate(rest if found else ""):
        if not (depth := depth + (character == "{") - (character == "}")):
            return rest[:at]
    return None


def _math(row: Row, place: Row) -> Row | None:
    if (answer := last_boxed(row["solution"])) is None:
        return None
    return _scored("DigitalLearningGmbH/MATH-lighteval", f"{row['problem']} {_BOXED}", answer, place)


def _geo3k(row: Row, place: Row) -> Row | None:
    extra = {"answer": row["answer"], "question": row["problem"], **place}
    return _scored("hiyouga/geometry3k", f"{row['problem']} {_THINK}", row["answer"], extra) | {"images": row["images"]}


@dataclass(frozen=True)
class _Conversion:
    title: str
    texts: tuple[str, str]  # the columns of the question and of the answer
    row: Callable[[Row, Row], Row | None]
    further: tuple[str, ...] = ()


_CONVERSIONS = {
    "gsm8k": _Conversion("GSM8K", ("question", "answer"), _gsm8k),
    "gsm8k-sft": _Conversion("GSM8K", ("question", "answer"), _gsm8k_dialogue),
    "math": _Conversion("MATH", ("problem", "solution"), _math),
    "geo3k": _Conversion("Geometry3K", ("problem", "answer"), _geo3k, ("images",)),
}


def convert(name: str, raw: Path, split: str, target: Path) -> None:
    conversion = _CONVERSIONS[name]
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise missing_extra("fetch", f"Converting {conversion.title}") from None

    def refuse(cause: str) -> InputError:
        message = f"This is not {conversion.title}. {cause}"
        return InputError(error("bad-data", message, str(raw), "Try another --hub or --endpoint."))

    columns, rows = [*conversion.texts, *conversion.further], []
    try:
        given = pq.read_table(raw, columns=columns).to_pylist()
    except pa.ArrowException as problem:
        raise refuse(f"It lacks the columns {' and '.join(columns)} ({str(problem).splitlines()[0]}).") from None
    for index, row in enumerate(given):
        has_texts = all(isinstance(row[column], str) for column in conversion.texts)
        if not (converted := has_texts and conversion.row(row, {"index": index, "split": split})):
            raise refuse(f"Row {index} of the {split} split lacks its question, or its final answer.")
        rows.append(converted)
    pq.write_table(pa.Table.from_pylist(rows), target)
