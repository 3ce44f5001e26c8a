"""The cache of downloads, addressed by SHA-256. Fills in parallel, resumes, and checks every file that it hands out."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

import requests

from cairn import places, terminal
from cairn.findings import CairnError, error
from cairn.images import settings, web
from cairn.sizes import human_size

_CHUNK = 1 << 16
_STALLED_TRIES = 3


@dataclass(frozen=True)
class Download:
    name: str
    sha256: str | None  # None only while an open pin is being closed
    size: int | None
    urls: Callable[[], Sequence[str]]  # asked only if the file is missing, so a full cache needs no network


class _Cancelled(Exception):
    pass


def _turn_file(name: str) -> Path:
    folder = places.cache_dir() / "turns"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / hashlib.sha256(os.fsencode(name)).hexdigest()[:32]


@contextlib.contextmanager
def exclusive(name: str, waiting: str = "") -> Iterator[None]:
    """Take turns with other processes that use the cache. The system frees the lock however its holder ends."""
    with _turn_file(name).open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            with terminal.working(waiting) if waiting else contextlib.nullcontext():
                fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def in_use() -> Iterator[None]:
    """Held by whatever fills the cache or builds from it, so that `clean` does not empty it meanwhile."""
    with _turn_file("cache").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


@contextlib.contextmanager
def sole_user() -> Iterator[None]:
    with exclusive("cache", "Waiting for a build to end"):
        yield


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder on the cache's file system, so that downloads can be linked into it."""
    parent = places.cache_dir() / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def stage(downloads: Sequence[Download], folder: Path) -> None:
    """Put the checked files into `folder` under their own names."""
    folder.mkdir(parents=True, exist_ok=True)
    for item, path in zip(downloads, fetch_all(downloads), strict=True):
        try:
            os.link(path, folder / item.name)
        except OSError:
            shutil.copyfile(path, folder / item.name)


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def stored(sha256: str) -> Path:
    return places.cache_dir() / "downloads" / sha256


def fetch_all(downloads: Sequence[Download]) -> list[Path]:
    """The files, in order, each checked against its hash. A stored file's name is its hash."""
    missing = [item for item in downloads if not (item.sha256 and stored(item.sha256).exists())]
    total, arrived, stop = sum(item.size or 0 for item in missing), dict[str, int](), threading.Event()
    title = f"Downloading {len(missing)} file{'s' * (len(missing) != 1)}" + f", {human_size(total)}" * bool(total)
    with contextlib.ExitStack() as scope:
        show = scope.enter_context(terminal.working(title)) if missing else lambda _: None
        pool = ThreadPoolExecutor(web.PARALLEL)
        scope.callback(pool.shutdown, wait=False, cancel_futures=True)
        scope.callback(stop.set)

        def report(name: str, count: int) -> None:
            if stop.is_set():
                raise _Cancelled
            arrived[name] = count
            show(f"{human_size(sum(arrived.copy().values()))} done")

        largest_first = sorted(range(len(downloads)), key=lambda n: -(downloads[n].size or 0))
        jobs = {pool.submit(_fetch, downloads[n], report): n for n in largest_first}
        paths = {jobs[job]: job.result() for job in as_completed(jobs)}
    return [paths[n] for n in range(len(downloads))]


def _fetch(item: Download, report: Callable[[str, int], None]) -> Path:
    with exclusive(item.sha256 or item.name):
        if item.sha256 and (path := stored(item.sha256)).exists():
            _verify(item, path, "Cairn's cache")
            return path
        part = stored(f"{item.sha256 or item.name}.part")
        part.parent.mkdir(parents=True, exist_ok=True)
        if not item.sha256:  # Nothing could tell whether an earlier part belongs to this file.
            part.unlink(missing_ok=True)
        *others, last = item.urls()
        for url in (*others, last):
            try:
                _transfer(url, part, lambda count: report(item.name, count))
                break
            except requests.RequestException as problem:
                if url == last:
                    raise web.unreachable(item.name, url, problem) from None
        return part.replace(stored(_verify(item, part, settings.redact(url))))


def _verify(item: Download, path: Path, origin: str) -> str:
    found = file_sha256(path)
    if item.sha256 in (None, found):
        return found
    path.unlink()
    raise CairnError(
        error(
            "hash-mismatch",
            f"{item.name} from {origin} is not the file that the lock names.",
            fix="The copy was deleted, so the next try downloads it afresh. If this repeats, distrust that source.",
            evidence=[f"locked sha256 {item.sha256}", f"found  sha256 {found}"],
        )
    )


def _transfer(url: str, part: Path, report: Callable[[int], None]) -> None:
    """Complete `part`, going on after a broken connection for as long as tries get further."""
    part.touch()
    stalled, furthest = 0, part.stat().st_size
    while True:
        try:
            return _append(url, part, report)
        except (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError):
            size = part.stat().st_size
            stalled, furthest = (0, size) if size > furthest else (stalled + 1, furthest)
            if stalled == _STALLED_TRIES:
                raise


def _append(url: str, part: Path, report: Callable[[int], None]) -> None:
    start = part.stat().st_size
    headers = {"Accept-Encoding": "identity", **({"Range": f"bytes={start}-"} if start else {})}
    with web.get(url, headers, stream=True) as response:
        if start and response.status_code == 416:  # The part is whole already, or too long: the hash will tell.
            return
        response.raise_for_status()
        with part.open("ab" if response.status_code == 206 else "wb") as file:
            for chunk in response.iter_content(_CHUNK):
                file.write(chunk)
                report(file.tell())
