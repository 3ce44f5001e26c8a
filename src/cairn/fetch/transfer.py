"""One file from a hub: resumed where it stopped, and checked against the hub's hash before it gets its name."""

from __future__ import annotations

import hashlib
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from cairn.fetch.hubs import Hub, HubFile, Snapshot, hub_error, status_of, wait_asked_by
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
    def of(cls, path: Path, expected: HubFile) -> Digest:
        digest = cls(expected)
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
    """It depends on the content, so that a part of another revision is never continued."""
    return hashlib.sha256(f"{name} {file}".encode()).hexdigest()[:24] + ".part"


class _Transfer:
    def __init__(self, hub: Hub, snapshot: Snapshot, name: str, part: Path, progress: Progress) -> None:
        self.hub, self.snapshot, self.name, self.part, self.progress = hub, snapshot, name, part, progress
        self.file = snapshot.files[name]
        part.touch()
        self.digest = Digest.of(part, self.file)

    def restart(self) -> None:
        self.part.write_bytes(b"")
        self.digest = Digest(self.file)

    def complete(self) -> None:
        failures, furthest = 0, self.digest.size
        while self.digest.size < self.file.size and not self.progress.stop.is_set():
            try:
                self._append()
                fault: Exception = ConnectionError("the file ended early")
            except _DiskError as failed:
                raise failed.fault from None
            except Exception as failed:  # each client has errors of its own, and those of its HTTP library
                fault = failed
            if self.digest.size > furthest:
                failures, furthest = 0, self.digest.size
                continue
            status, asked = status_of(fault) or 500, wait_asked_by(fault)
            if failures == len(_PAUSES) or asked > _LONGEST_WAIT or (status < 500 and status not in (408, 429)):
                raise hub_error(self.hub, f"{self.name} of {self.snapshot.repo}", fault)
            if asked:
                say(f"Waiting {asked} s for {self.name}, as the hub asks")
            self.progress.stop.wait(max(asked, _PAUSES[failures]))
            failures += 1

    def _append(self) -> None:
        with self.hub.read(self.snapshot, self.name, self.digest.size) as (start, chunks):
            if self.progress.stop.is_set():
                return
            if start != self.digest.size:
                self.restart()
                if start:
                    raise ConnectionError("it sent another part of the file than was asked for")
            with self.part.open("ab", buffering=0) as out:
                for chunk in chunks:
                    if self.progress.stop.is_set() or self.digest.size > self.file.size:
                        return
                    try:
                        rest = memoryview(chunk)
                        while rest:  # a disk that fills takes a part, and refuses the next write
                            rest = rest[out.write(rest) :]
                    except OSError as fault:
                        raise _DiskError(OSError(fault.errno, fault.strerror, str(self.part))) from None
                    self.digest.update(chunk)
                    self.progress.have[self.name] = self.digest.size
                    self.progress.received[self.name] = self.progress.received.get(self.name, 0) + len(chunk)


class _DiskError(Exception):
    """The HTTP libraries raise OSError too, and only theirs is worth another try."""

    def __init__(self, fault: OSError) -> None:
        self.fault = fault


def download(hub: Hub, snapshot: Snapshot, name: str, part: Path, progress: Progress) -> Digest | None:
    """Complete `part`. None if it was told to stop."""
    transfer = _Transfer(hub, snapshot, name, part, progress)
    progress.have[name] = transfer.digest.size
    for _ in range(2):
        transfer.complete()
        if transfer.digest.matches:
            return transfer.digest
        if progress.stop.is_set():
            return None
        transfer.restart()
    message = f"{name} of {snapshot.repo} arrived twice with a hash other than the one that the hub lists."
    raise MachineError(error("bad-download", message, fix="A proxy or mirror changes it: try another --endpoint."))
