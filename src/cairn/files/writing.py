"""Writes that survive a kill or a full disk, and locks between processes."""

from __future__ import annotations

import contextlib
import fcntl
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

_STREAM_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def write_atomically(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with scratch.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    """A pipe or a device, or a name such as /dev/stdout even where that leads to a file."""
    return path.exists() and not path.is_dir() and (not path.is_file() or path.parent in _STREAM_FOLDERS)


def write_output(path: Path, content: str | bytes) -> None:
    """Write where a user asked. A link is followed, and a stream is written to, not replaced."""
    if is_stream(path):
        with path.open("ab") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
    else:
        write_atomically(path.resolve(), content)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for an exclusive lock, which the kernel frees when its holder dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
