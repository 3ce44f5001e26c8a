"""Reads as much of a data file as the rules need."""

from __future__ import annotations

import codecs
import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cairn.findings import InputError, error
from cairn.places import display_path

SAMPLE_ROWS = 20_000
SAMPLE_BYTES = 16 << 20
_MAX_JSON_BYTES = 64 << 20


class NotRead(Exception):
    """Holds the reason."""


@dataclass(frozen=True)
class Rows:
    count: int
    columns: tuple[str, ...]
    sample: list[dict[str, Any]]  # the first rows, with the wanted columns
    labels: set[Any]  # every value of the label column


def _unreadable(path: Path, cause: str, line: int | None = None) -> InputError:
    where = display_path(path) + (f":{line}" if line else "")
    fix = "Download or convert the file again."
    return InputError(error("data-unreadable", f"This data file cannot be read: {cause}.", where, fix))


def _label(value: Any) -> Any:
    return value if value is None or isinstance(value, str) else repr(value)


def _parquet(path: Path, wanted: Collection[str], label: str) -> Rows:
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(path)
        columns = tuple(file.schema_arrow.names)
        sample: list[dict[str, Any]] = []
        size = 0
        for batch in file.iter_batches(1000, columns=[name for name in columns if name in wanted]):
            sample += batch.to_pylist()
            size += batch.nbytes
            if len(sample) >= SAMPLE_ROWS or size > SAMPLE_BYTES:
                break
        labels = {_label(row.get(label)) for row in sample}
        if len(sample) < file.metadata.num_rows and label in columns and all(isinstance(x, str) for x in labels):
            whole = parquet.ParquetFile(path, read_dictionary=[label]).read([label]).column(0)
            labels |= {value for chunk in whole.chunks for value in chunk.dictionary.to_pylist()}
        return Rows(file.metadata.num_rows, columns, sample, labels)
    except (pyarrow.ArrowException, OSError, ValueError) as fault:
        with path.open("rb") as raw:
            pointer = raw.read(24).startswith(b"version https://git-lfs")
        cause = "it is a Git LFS pointer, not the data" if pointer else str(fault).splitlines()[0].rstrip(".")[:200]
        raise _unreadable(path, cause) from None


def _json_row(path: Path, text: bytes, line: int) -> Any:
    try:
        return json.loads(text.decode())
    except (ValueError, RecursionError) as fault:
        cause = "it is not UTF-8" if isinstance(fault, UnicodeError) else "this line is not JSON"
        raise _unreadable(path, cause, line - 1 + getattr(fault, "lineno", 1)) from None


def _json(path: Path, label: str) -> Rows:
    sample: list[Any] = []
    count = size = 0
    with path.open("rb") as file:
        head = file.read(64)
        file.seek(len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8))
        if head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
            if path.stat().st_size > _MAX_JSON_BYTES:
                raise NotRead(f"it is one JSON list of over {_MAX_JSON_BYTES >> 20} MiB")
            sample = _json_row(path, file.read(), 1)
            count = len(sample)
        for number, line in enumerate(file, 1):
            count += not line.isspace()
            if len(sample) < SAMPLE_ROWS and size < SAMPLE_BYTES and not line.isspace():
                sample.append(_json_row(path, line.rstrip(), number))
                size += len(line)
    if not all(isinstance(row, dict) for row in sample):
        raise _unreadable(path, "a row is not a JSON object")
    columns = tuple(dict.fromkeys(name for row in sample for name in row))
    return Rows(count, columns, sample[:SAMPLE_ROWS], {_label(row.get(label)) for row in sample})


def read_rows(path: Path, wanted: Collection[str], label: str) -> Rows:
    """Raises `InputError` for a broken file, and `NotRead` for one that it cannot judge."""
    try:
        return _parquet(path, [*wanted, label], label) if path.suffix == ".parquet" else _json(path, label)
    except ImportError:
        raise NotRead("reading parquet needs `pip install 'ascend-cairn[data]'`") from None
    except OSError as fault:
        raise _unreadable(path, str(fault.strerror)) from None
