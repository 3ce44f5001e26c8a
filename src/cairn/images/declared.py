"""Holds a lock against what its packages declare. The resolver cannot: overrides and replaced metadata hide it."""

from __future__ import annotations

import email
import io
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import requests
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cairn import paths
from cairn.files import write_atomically
from cairn.images import index, store, web
from cairn.images.import_names import import_names
from cairn.images.lock import Package

_LARGE_WHEEL_BYTES = 4 << 20
_BLOCK_BYTES = 1 << 19
_STRAYS = {"benchmark", "benchmarks", "build", "doc", "docs", "examples", "scripts", "test", "tests", "tools", "utils"}
_Read = TypeVar("_Read")


class _RemoteFile(io.RawIOBase):
    """Reads parts of a file on an index, so that a large wheel need not be downloaded for its metadata."""

    def __init__(self, url: str, size: int) -> None:
        self.url, self.size, self.position = url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self.position = (0, self.position, self.size)[whence] + offset
        return self.position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if (last := min(self.position + len(buffer), self.size) - 1) < self.position:
            return 0
        headers = {"Range": f"bytes={self.position}-{last}", "Accept-Encoding": "identity"}
        with web.get(self.url, headers, stream=True) as response:
            if response.status_code != 206:
                raise requests.HTTPError(response=response)
            data = response.content[: len(buffer)]
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


def _wheel_metadata(wheel: zipfile.ZipFile) -> bytes:
    return wheel.read(next(name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)))


def _from_wheel(package: Package, read: Callable[[zipfile.ZipFile], _Read]) -> _Read:
    download = index.download_of(package)
    if (package.size or 0) > _LARGE_WHEEL_BYTES and not store.stored(str(package.sha256)).exists():
        try:
            remote = _RemoteFile(download.urls()[0], package.size or 0)
            return read(zipfile.ZipFile(io.BufferedReader(remote, _BLOCK_BYTES)))
        except (requests.RequestException, zipfile.BadZipFile):
            pass  # This index serves no ranges.
    with zipfile.ZipFile(store.fetch(download)) as wheel:
        return read(wheel)


def wheel_modules(package: Package) -> list[str]:
    """Name the top-level modules that a package installs, less the folders that some ship by mistake."""
    if not package.is_wheel:
        return import_names(package.name)
    paths = (re.sub(r"^[^/]+\.data/\w+lib/", "", name) for name in _from_wheel(package, zipfile.ZipFile.namelist))
    tops = {re.split("[./]", path)[0] for path in paths if re.fullmatch(r"\w+(/.*)?(\.[\w-]+)?\.(py|so)", path)}
    return sorted(tops - _STRAYS)


def _read_metadata(package: Package) -> bytes:
    if package.is_wheel:
        return _from_wheel(package, _wheel_metadata)
    file = store.fetch(index.download_of(package))
    with tarfile.open(file) as archive:
        member = next(archive.extractfile(entry) for entry in archive if entry.name.partition("/")[2] == "PKG-INFO")
        return member.read() if member else b""


def _declared(package: Package) -> list[str]:
    published = next(
        (each for each in (package, *package.substitutes) if each.file and each.name == package.name), None
    )
    if published is None:
        return []
    cached = paths.cache_dir() / "requirements" / str(published.sha256)
    if not cached.exists():
        lines = email.message_from_bytes(_read_metadata(published)).get_all("Requires-Dist", [])
        cached.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(cached, "\n".join(lines))
    return cached.read_text().splitlines()


def unmet_requirements(
    packages: Sequence[Package],
    roots: Mapping[str, Iterable[str]],
    python: str,
    arch: str,
    left_out: Callable[[str, str], bool],
) -> Iterator[tuple[str, str]]:
    """Yield the name and a description of each requirement that the packages do not meet.

    `roots` maps who asks to further requirements. `left_out` tells whether (who asks, for what) may be absent.
    """
    locked = {package.name: package for package in packages}
    with ThreadPoolExecutor(web.PARALLEL) as pool:
        declared = dict(zip(locked, pool.map(_declared, locked.values()), strict=True))
    machine = {"python_version": python, "python_full_version": f"{python}.9", "platform_machine": arch}
    machine |= {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
    waiting = [(asker, text, "") for part in (roots, declared) for asker, texts in part.items() for text in texts]
    seen = set()
    while waiting:
        asker, text, extra = waiting.pop()
        wanted = Requirement(text)
        if (asker, text) in seen or (wanted.marker and not wanted.marker.evaluate({**machine, "extra": extra})):
            continue
        seen.add((asker, text))
        name = canonicalize_name(wanted.name)
        if name not in locked:
            if not left_out(asker, name):
                yield name, f"{asker} needs {name}{wanted.specifier}, which the lock lacks"
            continue
        if wanted.specifier and not wanted.specifier.contains(locked[name].version, prereleases=True):
            yield name, f"{asker} needs {name}{wanted.specifier}, and the lock has {locked[name].version}"
        if not left_out(asker, name):
            waiting += [(name, each, further) for further in wanted.extras for each in declared[name]]
