"""A whole log, table or folder of tables as metrics by step."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from cairn.files.text import source_name
from cairn.findings import InputError, error
from cairn.metrics.lines import LineReader, Step, dict_items, json_step, parse_json, plain
from cairn.metrics.streams import is_cut, line_too_long, log_blocks
from cairn.metrics.tables import exported_name, find_header, table_steps

# A metric of what `cairn metrics` exported from a mock run, so that it cannot pass for a run on hardware.
MOCK_MARK = "cairn/mock"
MAX_JSON_BYTES = 64 << 20
_MAX_VALIDATION_LINES, _MAX_PIECE_CHARACTERS = 500, 1000
# Each begins with a literal, which `re` finds at the speed of a plain search.
_MARKS = (re.compile(rb"step:\d+ - "), re.compile(rb"\{['\"]"))
_VALIDATION = re.compile(r"(Initial|Final) validation metrics: \{")
_PRINTED_PIECE = re.compile(r"""(["'])(.*)\1\)?\s*$""")
_JSON_DOCUMENT = re.compile(rb'\s*(\{\s*\n\s*"|\{\s*"(source|steps)"|\[\s*[\[{]\s*["\d])')


def _marked_lines(block: bytes) -> list[tuple[int, int]]:
    """Start and end of each line that may hold metrics; the others are never looked at."""
    spans = set()
    for mark in _MARKS if b"{" in block else _MARKS[:1]:
        end = 0
        while found := mark.search(block, end):
            end = block.find(b"\n", found.end())
            end = len(block) if end < 0 else end
            spans.add((block.rfind(b"\n", 0, found.start()) + 1, end))
    return sorted(spans)


class _Log:
    """Collects steps, and the validation results that old verl prints outside any step."""

    def __init__(self) -> None:
        self.steps: dict[int, dict[str, float]] = {}
        self.lines = LineReader()
        self.last = 0
        self.initial: dict[str, float] = {}
        self.printed: list[str] = []  # a validation result that pprint spreads over lines

    def add(self, steps: Iterable[Step]) -> None:
        for self.last, values in steps:
            if (known := self.steps.setdefault(self.last, values)) is not values:
                known.update(values)

    def read(self, block: bytes, name: str) -> None:
        block = block.replace(b"\0", b"").replace(b"\r", b"\n")
        self.continue_validation(block, 0)
        for start, end in _marked_lines(block):
            text = plain(block[start:end])
            if "{" in text and _VALIDATION.search(text):
                self.printed = [""]
                self.continue_validation(block, start)
            steps = self.lines.steps_in(text)
            # Other output may be of any length.
            if end == len(block) and is_cut(block[start:]) and (steps or text.startswith('{"step"')):
                raise line_too_long(name)
            self.add(steps)

    def continue_validation(self, block: bytes, start: int) -> None:
        while self.printed and start < len(block):
            end = block.find(b"\n", start) + 1 or len(block)
            line, start = plain(block[start:end]), end
            if not line.strip():
                continue
            piece = _PRINTED_PIECE.search(line) if len(line) < _MAX_PIECE_CHARACTERS else None
            self.printed.append(piece[2] if piece else line)
            if "}" in line or not piece or len(self.printed) > _MAX_VALIDATION_LINES:
                text, self.printed = "".join(self.printed), []
                self.note_validation(text)

    def note_validation(self, text: str) -> None:
        # Step lines have the same results under val/.
        values = {re.sub(r"^(?=test_score/)", "val/", name): value for name, value in dict_items(text).items()}
        if "Initial validation" in text and not self.steps:
            self.initial = values
        elif "Final validation" in text and self.steps:
            self.steps[self.last].update(values)

    def finish(self) -> dict[int, dict[str, float]]:
        # A log that begins later is a resumed run's, whose first validation is not that of step 0.
        if self.initial and min(self.steps, default=0) <= 1:
            self.steps[0] = {**self.initial, **self.steps.get(0, {})}
        return dict(sorted(self.steps.items()))


def _document_steps(blocks: Iterator[bytes], path: Path) -> Iterator[Step]:
    """What `cairn metrics --json` prints, a list of rows, or TensorBoard's JSON export."""
    raw = bytearray()
    for block in blocks:
        raw += block
        if len(raw) > MAX_JSON_BYTES:
            message = f"The JSON document is larger than the limit of {MAX_JSON_BYTES >> 20} MiB."
            raise InputError(error("too-large", message, source_name(path), "Give it as CSV or JSON Lines."))
    if (document := parse_json(raw.decode(errors="replace").lstrip())) is None:
        message = "The JSON document is cut short, is not valid, or nests too deeply."
        fix = "Export it again. `python -m json.tool FILE` shows where it breaks."
        raise InputError(error("unreadable", message, source_name(path), fix))
    rows = document.get("steps") if isinstance(document, dict) else document
    mark = {MOCK_MARK: 1.0} if isinstance(document, dict) and document.get("mock") is True else {}
    name = exported_name(path)
    for row in rows if isinstance(rows, list) else ():
        if isinstance(row, list) and len(row) == 3:
            row = {"step": row[1], "data": {name: row[2]}}
        if step := json_step(row):
            yield step[0], {**step[1], **mark}


def _read_into(log: _Log, path: Path) -> None:
    rest = log_blocks(path)
    first = next(rest, b"")
    blocks = itertools.chain([first], rest)
    # A log may begin with a printed JSON config, so a document has to say what it is.
    if _JSON_DOCUMENT.match(first) and (".json" in path.suffixes or re.search(rb'"steps": \[|"step":', first[:1000])):
        log.add(_document_steps(blocks, path))
    elif header := find_header(first):
        log.add(table_steps(blocks, header, path))
    else:
        for block in blocks:
            log.read(block, source_name(path))


def read_metrics(path: Path | str) -> dict[int, dict[str, float]]:
    """Metrics by step, ascending, under the trainer's own names; empty if the file holds none.

    `path` is a log, verl's JSON Lines, a CSV table, a folder of tables, or `-`; gzip and UTF-16 are understood.
    Where a restart logs a step again, the later value wins. Raises `InputError`.
    """
    path, log = Path(path), _Log()
    for file in sorted(path.glob("*.csv")) if str(path) != "-" and path.is_dir() else [path]:
        _read_into(log, file)
    return log.finish()
