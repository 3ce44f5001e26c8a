"""One file from a hub: resumed where it stopped, and checked against the hub's hash before it gets its name."""

from __future__ import annotations

import functools
import hashlib
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from cairn.fetch.hubs import Hub, HubFile, Snapshot, hub_error, status_of, wait_asked_by
from cairn.files.download import download
from cairn.findings import MachineError, error
from cairn.sizes import human_size
from cairn.terminal import say

_PAUSES = (0.5, 1, 2, 4, 8)  # seconds after each failure in a row that brought no byte
_LONGEST_WAIT = 600  # seconds, for a hub that asks for a pause


class Digest:
    def __init__(self, expected: HubFile) -> None:
        self.expected, self.size = expected, 0
        self._sha256 = hashlib.sha256()
        self._sha1 = hashlib.sha1(b"blob %d\0" % expected.size, usedforsecurity=False)

    @classmethod
    def of(cls, path: Path, expected: HubFile | None = None) -> Digest:
        digest = cls(expected or HubFile(0))
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
        return digest

    def update(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._sha256.update(chunk)
        if self.expected.git_sha1:
            self._sha1.update(chunk)

    @property
    def sha256(self) -> str:
        return self._sha256.hexdigest()

    @property
    def matches(self) -> bool:
        hashes = ((self.expected.sha256, self.sha256), (self.expected.git_sha1, self._sha1.hexdigest()))
        return self.size == self.expected.size and all(wanted in (None, found) for wanted, found in hashes)


@dataclass
class Progress:
    total: int
    have: dict[str, int] = field(default_factory=dict)  # bytes on disk, by file
    received: dict[str, int] = field(default_factory=dict)  # bytes of this call, by file
    started: float = field(default_factory=time.monotonic)
    stop: threading.Event = field(default_factory=threading.Event)

    def __str__(self) -> str:
        have = sum(self.have.copy().values())
        rate = sum(self.received.copy().values()) / max(time.monotonic() - self.started, 0.001)
        left = f", {human_size(rate)}/s, {(self.total - have) / rate / 60:.0f} min left" if rate else ""
        return f"{human_size(have)} of {human_size(self.total)}{left}"


def partial_name(name: str, file: HubFile) -> str:
    # It depends on the content, so that a part of another revision is never continued.
    return hashlib.sha256(f"{name} {file}".encode()).hexdigest()[:24] + ".part"


def transfer(hub: Hub, snapshot: Snapshot, name: str, part: Path, progress: Progress) -> Digest | None:
    """Complete `part` and check its hash. Return None if it was told to stop."""
    part.touch()
    file = snapshot.files[name]
    digest = Digest.of(part, file)

    def received(offset: int, chunk: bytes) -> None:
        nonlocal digest
        if not offset:
            digest = Digest(file)
        digest.update(chunk)
        progress.have[name] = digest.size
        progress.received[name] = progress.received.get(name, 0) + len(chunk)

    def pause(problem: Exception, failures: int) -> float:
        status, asked = status_of(problem) or 500, wait_asked_by(problem)
        if failures == len(_PAUSES) or asked > _LONGEST_WAIT or (status < 500 and status not in (408, 429)):
            raise hub_error(hub, f"{name} of {snapshot.repo}", problem)
        if asked:
            say(f"Waiting {asked} s for {name}, as the hub asks")
        return max(asked, _PAUSES[failures])

    for _ in range(2):
        progress.have[name] = digest.size
        read = functools.partial(hub.read, snapshot, name)
        download(part, read, size=file.size, received=received, pause=pause, stop=progress.stop)
        if digest.matches:
            return digest
        if progress.stop.is_set():
            return None
        part.write_bytes(b"")
        digest = Digest(file)
    message = f"{name} of {snapshot.repo} arrived twice with a hash other than the one that the hub lists."
    raise MachineError(error("bad-download", message, fix="A proxy or mirror changes it: try another --endpoint."))
