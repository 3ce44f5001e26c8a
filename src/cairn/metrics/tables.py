"""CSV as TensorBoard, W&B and spreadsheets write it, and as Cairn does."""

from __future__ import annotations

import csv
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from cairn.files.text import source_name
from cairn.findings import InputError, error
from cairn.metrics.lines import STEP_KEYS, Step
from cairn.metrics.quantities import QUANTITIES, Metrics, all_names, plain_name
from cairn.metrics.streams import BLOCK_BYTES, is_cut, line_too_long

UNNAMED = "value"  # TensorBoard's column, when the file's name does not tell the metric
_RUN_SEPARATOR = " - "  # in W&B's "run name - metric"
_MAX_TITLE_LINES = 20
_STEP_COLUMNS = (*STEP_KEYS, "steps", "global step", "train/global_step")
_NOT_METRICS = re.compile(r"$|wall[ _]time$|relative time|_(step|runtime|timestamp)$|unnamed: \d+$|.*__(min|max)$")
_BLANKS = frozenset(("", "-", "--", "–", "—", "n/a", "na", "#n/a", "null", "none", "undefined"))
_SUMMARY_ROW = re.compile(r"((grand |sub)?totals?|sum|mean|average|合计|总计|平均):?", re.IGNORECASE)
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_GROUPS = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{mark}' ]\d{{3}})+(?!\d)") for mark in ",."}
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Header:
    line: int  # from 0
    delimiter: str
    names: tuple[str, ...]
    step: int  # the column
    decimal: str  # "." or ",", or empty where the first block does not tell


def _clean(cell: str) -> str:
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")
    return text.strip(" \t\r\n\ufeff\u200b\x1a")


def _lines(blocks: Iterable[bytes]) -> Iterator[str]:
    for block in blocks:
        for line in block.replace(b"\0", b"").splitlines(keepends=True):
            yield line.decode(errors="replace")


def _decimal_mark(rows: list[list[str]], delimiter: str) -> str:
    cells = [cell for row in rows for cell in row if not _AMBIGUOUS.fullmatch(cell)]
    for mark in ",.":  # 0,012 can mean only one thing, whatever other columns hold
        if any(re.fullmatch(rf"[-+]?(\d*|[\d' ]+[^{mark}\d]\d{{3}})\{mark}\d+([eE][-+]?\d+)?%?", c) for c in cells):
            return mark
    return "." if delimiter == "," else ""


def find_header(first_block: bytes) -> Header | None:
    """The row that names a step column and has a step number below it, if the file is a table."""
    csv.field_size_limit(max(csv.field_size_limit(), BLOCK_BYTES))  # a cell may be as long as a line
    lines = list(itertools.islice(_lines([first_block]), 1000))
    for number, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for delimiter in ",;\t|" if "step" in line.lower() else "":
            try:
                parsed = csv.reader(lines[number:], delimiter=delimiter, skipinitialspace=True)
                names = [_clean(cell) for cell in next(parsed)]
                lower = [name.lower() for name in names]
                step = next((lower.index(name) for name in _STEP_COLUMNS if name in lower), None)
                if step is None or len(names) < 2:
                    continue
                rows = [[_clean(cell) for cell in row] for row in parsed]
            except csv.Error:
                continue
            if any(len(row) > max(step, 1) and row[step].lstrip("'=\"")[:1].isdigit() for row in rows[:10]):
                return Header(number, delimiter, tuple(names), step, _decimal_mark(rows, delimiter))
    return None


def _number(cell: str, decimal: str) -> float:
    """Raises ValueError, with advice if there is any."""
    text = cell.removeprefix("=").strip("'\"")
    if text.endswith("%") and text.count("%") == 1:
        return _number(text[:-1].rstrip(), decimal) / 100
    if not decimal and "," in text and _AMBIGUOUS.fullmatch(text):
        raise ValueError("Its comma could mark decimals or thousands: save the table with decimal points.")
    if groups := _GROUPS["." if decimal == "," else ","].match(text):
        text = re.sub(r"[.,' ]", "", groups[0]) + text[groups.end() :]
    try:
        return float(text if decimal == "." else text.replace(",", "."))
    except ValueError:
        raise ValueError("Write a plain number, or leave the cell empty.") from None


def exported_name(path: Path) -> str:
    """TensorBoard puts the metric only in the file's name, with _ for /: run-x-tag-critic_score_mean.csv."""
    stem = re.sub(r"( ?\(\d+\))?\.(csv|json|tsv|txt)(\.gz)?$", "", path.name, flags=re.IGNORECASE)
    for known in (name for entry in QUANTITIES.values() for name in entry.names):
        pattern = re.escape(known.replace("/", "_")).replace(r"\*", "(.+)").replace("@", "[@_]")
        if found := re.search(rf"(?:^|[-_ .]){pattern}$", stem):
            return known.replace("*", "{}").format(*found.groups())
    return stem.rpartition("-tag-")[2] if "-tag-" in stem else UNNAMED


def _metric_columns(header: Header, path: Path) -> dict[int, str]:
    columns = {
        index: name[1:] if name.startswith("'") and _FORMULA.match(name) else name
        for index, name in enumerate(header.names)
        if index != header.step and not _NOT_METRICS.match(name.rpartition(_RUN_SEPARATOR)[2].lower())
    }
    for twice in (name for name, count in Counter(columns.values()).items() if count > 1):
        where = f"{source_name(path)}:{header.line + 1}"
        raise InputError(error("bad-table", f"Two columns are named {twice}.", where, "Rename or remove one."))
    if len({name.rpartition(_RUN_SEPARATOR)[0] for name in columns.values()} - {""}) == 1:
        columns = {index: name.rpartition(_RUN_SEPARATOR)[2] for index, name in columns.items()}
    spellings = {UNNAMED: exported_name(path), **{name: name for each in QUANTITIES.values() for name in each.names}}
    spellings.update((name, name) for name in QUANTITIES)
    return {index: spellings.get(plain_name(name), name) for index, name in columns.items()}


class _Table:
    def __init__(self, header: Header, path: Path) -> None:
        self.header, self.name = header, source_name(path)
        self.columns = _metric_columns(header, path)
        lower = [name.lower() for name in header.names]
        # One value a row, with the metric's name beside it.
        self.tag = next((lower.index(name) for name in ("tag", "metric") if name in lower and UNNAMED in lower), None)
        if self.tag is not None:
            self.columns = {lower.index(UNNAMED): UNNAMED}
        self.numeric: set[int] = set()
        self.text: dict[int, InputError] = {}  # a column of text is no metric, but text among numbers is a fault

    def fault(self, line: int, message: str, fix: str) -> InputError:
        return InputError(error("bad-table", message, f"{self.name}:{line}", fix))

    def step(self, cell: str, line: int) -> int:
        try:
            step = _number(cell, self.header.decimal)
        except ValueError:
            step = math.nan
        if not 0 <= step < 1e12 or step % 1:
            raise self.fault(line, f"The step {cell[:40]!r} is no whole number.", "Correct or remove the row.")
        return int(step)

    def row(self, cells: list[str], line: int) -> Step | None:
        header, values = self.header, {}
        if any(cells[len(header.names) :]):
            message = f"The row has {len(cells)} cells, but the header has {len(header.names)}."
            raise self.fault(line, message, "Quote cells that hold the separator, and use decimal points.")
        cells += [""] * (len(header.names) - len(cells))
        is_note = cells[0].startswith("#") or sum(map(bool, cells)) < 2 or _SUMMARY_ROW.fullmatch(cells[0])
        label = cells[header.step]
        if is_note or label in (*_BLANKS, header.names[header.step]):
            return None
        step = self.step(cells[header.step], line)
        for index, name in self.columns.items():
            if (cell := cells[index]).lower() in _BLANKS:
                continue
            try:
                values[name if self.tag is None else cells[self.tag]] = _number(cell, header.decimal)
                self.numeric.add(index)
            except ValueError as advice:
                self.text.setdefault(index, self.fault(line, f"{name} is {cell[:40]!r}, not a number.", str(advice)))
            if index in self.text and index in self.numeric:
                raise self.text[index]
        return (step, values) if values else None


def table_steps(blocks: Iterable[bytes], header: Header, path: Path) -> Iterator[Step]:
    table = _Table(header, path)
    line = header.line + 1  # where the next row begins

    def whole(block: bytes) -> bytes:
        if is_cut(block):
            raise line_too_long(f"{table.name}:{line}")
        return block

    lines = itertools.islice(_lines(map(whole, blocks)), header.line, None)
    rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    try:
        for number, row in enumerate(rows):
            if number and (step := table.row([_clean(cell) for cell in row], line)):
                yield step
            line = header.line + rows.line_num + 1
    except csv.Error as fault:
        raise table.fault(line, f"This is not CSV: {fault}.", "Look for an open quote.") from None
    if table.text and not table.numeric:
        raise next(iter(table.text.values()))


def split_runs(metrics: Metrics) -> dict[str, Metrics]:
    """The runs of a W&B chart's export, by name; anything else is one run with an empty name."""
    if not any(_RUN_SEPARATOR in name for name in all_names(metrics)):
        return {"": metrics}
    runs: dict[str, dict[int, dict[str, float]]] = {}
    for step, values in metrics.items():
        for column, value in values.items():
            run, _, name = column.rpartition(_RUN_SEPARATOR)
            if run:
                runs.setdefault(run, {}).setdefault(step, {})[name] = value
    return dict(runs)


def write_csv(metrics: Metrics, names: Sequence[str], file: TextIO) -> None:
    """A spreadsheet would run a name such as =1+1, so it gets an apostrophe, which reading takes off again."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["step", *("'" + name if _FORMULA.match(name) else name for name in names)])
    writer.writerows([step, *(values.get(name, "") for name in names)] for step, values in metrics.items())
