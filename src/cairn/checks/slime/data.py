"""The rows that slime and vime read, where their files are present; otherwise what the catalogue knows."""

from __future__ import annotations

import codecs
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cairn.checks.slime.subject import Subject
from cairn.files.text import sniff_encoding
from cairn.findings import InputError, did_you_mean, error
from cairn.places import display_path
from cairn.recipe import data_file
from cairn.recipe.catalogue import datasets

ROWS_READ = 2000  # or one rollout's prompts, if that is more
MAX_ROW_BYTES = 16 << 20
_OWN_ROLLOUT = ("rollout-function-path", "custom-generate-function-path")
_CATALOGUE_ROW = {"prompt": [{"role": "user", "content": ""}], "label": ""}

Row = tuple[str, dict[str, Any]]  # with its place


def _unreadable(message: str, where: str, fix: str) -> InputError:
    return InputError(error("slime-data", message, where, fix))


def _jsonl_rows(subject: Subject, path: Path) -> Iterator[Row]:
    name, one_per_line = display_path(path), "Write one JSON object to a line, in UTF-8."
    with path.open("rb") as file:
        if not sniff_encoding(head := file.read(256)).startswith("utf-8"):
            raise _unreadable("The trainer reads only UTF-8, and this is UTF-16 or UTF-32.", f"{name}:1", one_per_line)
        if marked := head.startswith(codecs.BOM_UTF8):
            message = "The file begins with a byte order mark, which the trainer's JSON reader refuses."
            subject.inspection.warning("slime-data", message, f"{name}:1", "Save it as UTF-8 without one.")
        file.seek(len(codecs.BOM_UTF8) * marked)
        for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_BYTES), b""), 1):
            if len(line) == MAX_ROW_BYTES:
                raise _unreadable(f"This line has over {MAX_ROW_BYTES >> 20} MiB.", f"{name}:{number}", one_per_line)
            # Python's text files, as the trainer opens them, also end a line at a lone CR.
            for part in filter(bytes.strip, line.split(b"\r")):
                try:
                    row = json.loads(part.decode())
                except (ValueError, RecursionError):
                    row = None
                if not isinstance(row, dict):
                    raise _unreadable("This line is not a JSON object in UTF-8.", f"{name}:{number}", one_per_line)
                yield f"{name}:{number}", row


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        for batch in pyarrow.parquet.ParquetFile(path).iter_batches(batch_size=256):
            yield from ((display_path(path), row) for row in batch.to_pylist())
    except pyarrow.ArrowException:
        raise _unreadable("This is not a whole parquet file.", display_path(path), "Download it again.") from None


def _row_fault(subject: Subject, split: str, row: dict[str, Any]) -> tuple[str, str, str] | None:
    """The flag that does not fit the row, why, and a fix."""
    prompt, label = subject.job.columns(split)
    for key, column in (("input-key", prompt), ("label-key", label)):
        flag = f"eval-{key}" if split == "val" and subject.has(f"eval-{key}") else key
        if column is not None and row.get(column) is None:
            fix = f"Set {flag} to one of {', '.join(list(row)[:12])}. {did_you_mean(column, row)}"
            return flag, f"has no value in the column {column} that {flag} names", fix.strip()
    if isinstance(row[prompt], list) and not any(map(subject.has, ("apply-chat-template", *_OWN_ROLLOUT))):
        return "apply-chat-template", "has a list of messages as its prompt", "Set apply-chat-template to true."
    return None


def _read(subject: Subject, split: str, path: Path, most: int) -> int | None:
    """Checks the first rows. Returns their number if the file has no more."""
    rows = _jsonl_rows(subject, path) if path.suffix == ".jsonl" else _parquet_rows(path)
    count = 0
    for where, row in itertools.islice(rows, most + 1):
        count += 1
        if fault := _row_fault(subject, split, row):
            subject.inspection.error("slime-data", f"A row {fault[1]}.", where, fault[2])
            return None
    if count > most:
        subject.inspection.skipped.append(f"{display_path(path)} after row {most}: only its beginning is read")
    return count if count <= most else None


def _count_rows(subject: Subject, split: str, name: str, most: int) -> int | None:
    inspection, relative, entry = subject.inspection, data_file(name, split), datasets().get(name)
    path = inspection.root / relative if inspection.root else None
    if not relative.endswith((".jsonl", ".parquet")):
        message = f"{subject.trainer} reads only .jsonl and .parquet files, not {relative}."
        subject.error("slime-data", message, (f"data.{split}",), "Convert the file, or rename it if it is JSON Lines.")
    elif entry and entry.format != "slime":
        return None  # the rules for every trainer report it
    elif path and path.is_file():
        try:
            return _read(subject, split, path, most)
        except InputError as fault:
            inspection.findings += fault.findings
        except ImportError:
            inspection.skipped.append(f"the rows of {relative}: parquet needs pyarrow")
        except OSError as fault:
            inspection.error("slime-data", f"Cannot read it: {fault}.", display_path(path), "Check its permissions.")
    elif entry:
        if misfit := _row_fault(subject, split, _CATALOGUE_ROW):
            subject.error("slime-data", f"Each row of {name} {misfit[1]}.", (misfit[0], f"data.{split}"), misfit[2])
        return entry.file(split).rows
    else:
        inspection.skipped.append(f"the rows of {relative}: the file is not here")
    return None


def check_data(subject: Subject) -> None:
    job = subject.job
    if len(job.recipe.data["train"]) > 1:
        message = f"{subject.trainer} trains on one file, and data.train names {len(job.recipe.data['train'])}."
        subject.error("slime-data", message, ("data.train",), "Join them into one.")
    own_reader = subject.has("data-source-path") or subject.has("disable-rollout-global-dataset")
    if own_reader or not subject.sound("input-key", "label-key", "eval-input-key", "eval-label-key"):
        return
    if job.get("label-key") is None and subject.has("rm-type") and job.get("rm-type") not in ("random", "remote_rm"):
        message = f"The reward {job.get('rm-type')} compares with a label, and no label-key names its column."
        subject.error("slime-missing-flag", message, ("label-key", "rm-type"), "Set label-key.")
    prompts = job.size("rollout-batch-size") or 1
    for split, names in job.recipe.data.items():
        for name in names:
            rows = _count_rows(subject, split, name, max(prompts, ROWS_READ))
            if rows == 0:
                subject.error("slime-data", f"{name} has no rows.", (f"data.{split}",), "Fill or fetch the file again.")
            elif rows and split == "train" and rows < prompts:
                message = f"{name} has {rows} rows, and one rollout takes {prompts} prompts."
                keys = ("rollout-batch-size", "data.train")
                subject.error("slime-data", message, keys, f"Lower rollout-batch-size to {rows} or less.")
