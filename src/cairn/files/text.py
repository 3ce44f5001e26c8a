"""Text as people's editors save it."""

from __future__ import annotations

import codecs
import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from cairn.findings import InputError, error
from cairn.places import display_path

MAX_BYTES = 1 << 20
# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def sniff_encoding(head: bytes) -> str:
    """The Unicode encoding that a file's first bytes show."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0:256:2], head[1:256:2]
    if odd.count(0) > len(odd) / 2 and even.count(0) <= len(even) / 10:
        return "utf-16-le"
    if even.count(0) > len(even) / 2 and odd.count(0) <= len(odd) / 10:
        return "utf-16-be"
    return "utf-8"


def decode(raw: bytes, name: str) -> str:
    """Text with LF line ends. Bytes that are not Unicode are refused: a guessed code page could change a value."""
    encoding = sniff_encoding(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as fault:
        line = raw[: fault.start].count(b"\n") + 1
        message = f"Byte 0x{fault.object[fault.start]:02x} is not valid {encoding.removesuffix('-sig').upper()}."
        fix = "Save the file as UTF-8. It may be in a Windows code page: iconv -f GBK -t UTF-8 converts Chinese ones."
        raise InputError(error("encoding", message, f"{name}:{line}", fix)) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def source_name(path: Path) -> str:
    return "<stdin>" if str(path) == "-" else display_path(path)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A file, or standard input for `-`. Failing to open or read it raises `InputError`."""
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            yield file
    except OSError as fault:
        message, fix = f"Cannot read the file: {fault.strerror}.", "Check the path and its permissions."
        raise InputError(error("unreadable", message, source_name(path), fix)) from None


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """A whole file of at most `limit` bytes; `-` is standard input."""
    with opened(path) as file:
        raw = file.read(limit + 1)
    if len(raw) > limit:
        size = f"{limit / 2**20:g} MiB" if limit >= 2**20 else f"{limit / 2**10:g} KiB"
        message = f"The file is larger than the limit of {size}."
        raise InputError(error("too-large", message, source_name(path), "Check that this is the file you meant."))
    return raw


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    return decode(read_bytes(path, limit), source_name(path))
