from __future__ import annotations

import contextlib
import itertools
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cairn.findings import InputError, error
from cairn.inputs.integrity import LFS_POINTER, file_problem
from cairn.paths import display_path

SAMPLE_ROWS = 20_000
SAMPLE_BYTES = 16 << 20
WHOLE_ROWS = 64
_MAX_JSON_CHARACTERS = 64 << 20
_UNDECODED = re.compile("[\udc80-\udcff]")
JSON_LINES_FORM = "Write one JSON object to a line, in UTF-8 without a byte order mark."
_JSON_FORM = "Write one JSON object to a line, or one list that begins at the first character, in UTF-8."


class NotRead(Exception):
    """The file was not read. The message says why."""


class Row(NamedTuple):
    line: int | None
    values: dict[str, Any] | None
    size: int  # in bytes, roughly


@dataclass(frozen=True)
class Rows:
    count: int
    columns: tuple[str, ...]
    sample: list[dict[str, Any]]  # the first rows, with the wanted columns
    labels: set[Any]  # every value of the label column


def _unreadable(path: Path, cause: str, line: int | None = None, fix: str = "Download it again.") -> InputError:
    where = display_path(path) + (f":{line}" if line else "")
    return InputError(error("data-unreadable", f"This data file cannot be read: {cause}.", where, fix))


def _label(value: Any) -> Any:
    return value if value is None or isinstance(value, str) else repr(value)


def _parquet_rows(path: Path, columns: Collection[str] | None) -> Iterator[Row]:
    from pyarrow import parquet

    file = parquet.ParquetFile(path)
    wanted = [name for name in file.schema_arrow.names if columns is None or name in columns]
    for batch in file.iter_batches(256, columns=wanted):
        yield from (Row(None, values, batch.nbytes // len(batch)) for values in batch.to_pylist())


def _json_pieces(path: Path, strict: bool) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines of JSON Lines, or the whole of a JSON list. Trainers read only UTF-8."""
    with path.open(encoding="utf-8" if strict else "utf-8-sig", errors="surrogateescape") as file:
        is_list = not strict and file.read(1) == "["  # as the datasets library decides it
        file.seek(0)
        read = file.read if is_list else file.readline
        for number, piece in enumerate(iter(lambda: read(_MAX_JSON_CHARACTERS), ""), 1):
            if len(piece) == _MAX_JSON_CHARACTERS:
                raise NotRead(f"it holds one JSON value of over {_MAX_JSON_CHARACTERS >> 20} MiB")
            if not piece.isascii() and _UNDECODED.search(piece):
                raise _unreadable(path, "it is not UTF-8", number, JSON_LINES_FORM)
            if not piece.isspace():
                yield number, piece


def _json_rows(path: Path, strict: bool) -> Iterator[Row]:
    form = JSON_LINES_FORM if strict else _JSON_FORM
    for number, piece in _json_pieces(path, strict):
        try:
            value = json.loads(piece.strip())
        except (ValueError, RecursionError) as problem:
            if strict and isinstance(problem, json.JSONDecodeError):
                yield Row(number, None, 0)
                continue
            cause = f"it is not JSON ({getattr(problem, 'msg', 'it nests too deeply')})"
            raise _unreadable(path, cause, number - 1 + getattr(problem, "lineno", 1), form) from None
        rows = value if number == 1 and piece.startswith("[") and not strict else [value]
        if not all(isinstance(row, dict) for row in rows):
            raise _unreadable(path, "a row is not a JSON object", number, form)
        yield from (Row(number, row, len(piece) // len(rows)) for row in rows)


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        path.open("rb").close()
    except OSError as problem:
        raise _unreadable(path, str(problem.strerror), fix="Check its permissions.") from None
    try:
        yield
    except ImportError:
        raise NotRead("reading parquet needs `pip install 'ascend-cairn[data]'`") from None
    except (OSError, ValueError, NotImplementedError) as problem:  # pyarrow's errors are of these kinds
        is_pointer = file_problem(path) == LFS_POINTER
        cause = "it is a Git LFS pointer, not the data" if is_pointer else str(problem).splitlines()[0].rstrip(".")
        raise _unreadable(path, cause[:200]) from None


def iter_rows(path: Path, columns: Collection[str] | None = None, *, strict: bool = False) -> Iterator[Row]:
    """Read parquet, JSON Lines or a JSON list. Raise `InputError` for a broken file, and `NotRead` past a limit.

    `strict` reads as a plain loop over lines does: no list, no byte order mark, and broken lines have no values.
    """
    with _reading(path):
        yield from _parquet_rows(path, columns) if path.suffix == ".parquet" else _json_rows(path, strict)


def first_whole_rows(path: Path, rows: Rows) -> list[dict[str, Any]]:
    """Return some first rows with all their columns. Those of parquet have one type each, so a few tell enough."""
    if path.suffix != ".parquet":
        return rows.sample
    from pyarrow import parquet

    with _reading(path):
        batches = parquet.ParquetFile(path, buffer_size=1 << 20).iter_batches(WHOLE_ROWS)
        return [row for batch in itertools.islice(batches, 1) for row in batch.to_pylist()]


def read_rows(path: Path, wanted: Collection[str], label: str) -> Rows:
    """Count a file's rows, and read the first ones with the `wanted` columns."""
    sample: list[dict[str, Any]] = []
    size = count = last_line = 0
    for row in iter_rows(path, [*wanted, label]):
        is_full = len(sample) >= SAMPLE_ROWS or size > SAMPLE_BYTES
        if is_full and row.line != last_line:  # the rows of a list share one line
            break
        if not is_full:
            sample.append(row.values or {})
        size, count, last_line = size + row.size, count + 1, row.line or 0
    labels = {_label(row.get(label)) for row in sample}
    with _reading(path):
        if path.suffix != ".parquet":
            count += sum(number > last_line for number, _ in _json_pieces(path, False))
            return Rows(count, tuple(dict.fromkeys(name for row in sample for name in row)), sample, labels)
        from pyarrow import parquet

        file = parquet.ParquetFile(path)
        count, columns = file.metadata.num_rows, tuple(file.schema_arrow.names)
        if len(sample) < count and label in columns and all(isinstance(each, str) for each in labels):
            whole = parquet.ParquetFile(path, read_dictionary=[label]).read([label]).column(0)
            labels |= {value for chunk in whole.chunks for value in chunk.dictionary.to_pylist()}
        return Rows(count, columns, sample, labels)
