"""Decides which files a command may replace: never an input or a run's file, and a user's only if a flag names it."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cairn.files.writing import as_bytes, rewrite
from cairn.findings import InputError, error
from cairn.paths import RUN_RECORD, display_path

_STREAM_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
# Cairn knows its outputs by their first and last bytes, so also after a copy, and those of earlier releases.
_MARKS = {
    "report": rb"<footer>Made by Cairn ",
    "export": rb"\n# Exported by Cairn ",
    "doctor": rb'\A\{\s*"version": \d+,\s*"cairn": ".*",\s*"python":',
    "bundle": rb'\{\s*"version": \d+,\s*"cairn": ".*",\s*"stack": "',
    "lock": rb'\A\{\s*"version": \d+,\s*"stack": .*\s*"arch": .*\s*"inputs":',
    "sbom": rb'"type": "application",\s*"name": "ascend-cairn"',
}
_END_BYTES = 2048
# People keep reports in a run's folder, and no run needs a file of these kinds.
_REPORT_SUFFIXES = (".html", ".png", ".md", ".csv", ".xml")


@dataclass
class _Named:
    flag: str
    old: os.stat_result | None
    was_read: bool = False


_named: dict[Path, _Named] = {}


def is_stream(path: Path) -> bool:
    """Recognise a pipe or a device, or a name such as /dev/stdout even where that leads to a file."""
    return path.exists() and not path.is_dir() and (not path.is_file() or path.parent in _STREAM_FOLDERS)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _made_by_cairn(path: Path, kinds: Iterable[str] = _MARKS) -> bool:
    with path.open("rb") as file:
        ends = file.read(_END_BYTES)
        file.seek(max(len(ends), path.stat().st_size - _END_BYTES))
        ends += file.read()
    return any(re.search(_MARKS[kind], ends) for kind in kinds)


def refuse_run_file(path: Path) -> None:
    """Raise `InputError` for a run's record, log, metrics, recipe, code or checkpoint."""
    if not path.is_file() or _real(path).suffix in _REPORT_SUFFIXES:
        return
    # The second form finds a run whose checkpoints are a link to another disk.
    for folder in (*_real(path).parents, *Path(os.path.abspath(path)).parents):  # noqa: PTH100
        is_run = (folder / RUN_RECORD).is_file() and (folder / "recipe.yaml").is_file()
        if is_run and not _made_by_cairn(path, ("report", "export", "doctor")):
            message = f"This file belongs to the run {folder.name}, so it is not replaced."
            raise InputError(error("exists", message, display_path(path), "Name another file."))


def _refuse_unwritable(path: Path) -> None:
    nearest = next(each for each in (path, *path.parents) if each.exists())
    if (nearest == path or nearest.is_dir()) and not os.access(nearest, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(nearest))
    if nearest != path and not nearest.is_dir():
        raise InputError(error("usage", "This is not a folder.", display_path(nearest), "Name a file in a folder."))


def _is_input(path: Path, flag: str) -> InputError:
    message = f"{flag} names a file that this command reads, so it is not replaced."
    return InputError(error("usage", message, display_path(path), "Name another file."))


def _refuse_reading(source: Any) -> None:
    """Raise `InputError` if a path or descriptor that is about to be read is a named output."""
    try:
        status = os.stat(source)  # noqa: PTH116
    except (OSError, ValueError, TypeError):
        return
    for path, output in _named.items():
        if output.old and os.path.samestat(status, output.old):
            output.was_read = True  # the reader may catch the error and go on
            raise _is_input(path, output.flag)


@functools.cache
def _watch_reads() -> None:
    # Python reports every file that it opens, so no reader has to declare its inputs.

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _named and arguments[2] & os.O_ACCMODE == os.O_RDONLY:
            _refuse_reading(arguments[0])

    sys.addaudithook(on_event)


@contextlib.contextmanager
def named_outputs(outputs: Mapping[str, Path]) -> Iterator[None]:
    """Let a command replace the files that its flags name, and stop it as soon as it reads one of them."""
    files = {flag: path for flag, path in outputs.items() if not (is_stream(path) or path.is_dir())}
    for path in files.values():
        refuse_run_file(path)
        _refuse_unwritable(_real(path))
    try:
        _named.update({_real(path): _Named(f, path.stat() if path.exists() else None) for f, path in files.items()})
        if any(output.old for output in _named.values()):
            _watch_reads()
            _refuse_reading(0)
        yield
        for path in files.values():
            check_output(path)
    finally:
        _named.clear()


def check_output(path: Path, content: str | bytes | None = None) -> None:
    """Raise `InputError` unless the file may be written. Replacing a file with the same content is always allowed."""
    if output := _named.get(_real(path)):
        if output.was_read:
            raise _is_input(path, output.flag)
        return
    if not path.is_file():
        return
    if content is not None and path.stat().st_size == len(new := as_bytes(content)) and path.read_bytes() == new:
        return
    refuse_run_file(path)
    if not _made_by_cairn(path):
        message = "This file exists already, and is replaced only if a flag names it."
        fix = "Move it away, or name the output yourself, as with --out."
        raise InputError(error("exists", message, display_path(path), fix))


def write_output(path: Path, content: str | bytes, *, executable: bool = False, sources: Iterable[Path] = ()) -> None:
    """Write a command's output, if `check_output` allows it. A stream is written to, not replaced.

    A new file is closed to the group and to others where one of the `sources` that it copies from is.
    """
    if is_stream(path):
        with path.open("ab") as stream:
            stream.write(as_bytes(content))
        return
    check_output(path, content)
    mode = 0o777 if executable else 0o666
    for source in filter(Path.is_file, sources):
        if not source.stat().st_mode & stat.S_IRGRP:
            mode &= ~stat.S_IRWXG
        if not source.stat().st_mode & stat.S_IROTH:
            mode &= ~stat.S_IRWXO
    rewrite(path, content, mode)
