"""Brings one folder to a hub's snapshot: keeps what is right, links what a cache has, and downloads the rest."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from multiprocessing.pool import ThreadPool
from pathlib import Path

from cairn.fetch.conversions import convert
from cairn.fetch.hubs import Hub, HubFile, Snapshot
from cairn.fetch.items import Item
from cairn.fetch.transfer import Digest, Progress, partial_name, transfer
from cairn.findings import CairnError, Finding, error, warning
from cairn.inputs.fetch_record import OWN_FOLDER, FetchRecord
from cairn.inputs.integrity import LFS_POINTER, file_problem
from cairn.terminal import working

_AT_ONCE = 4
_WEIGHT_SUFFIXES = (".safetensors", ".bin")
_WORTHLESS = (None, "is empty", LFS_POINTER)  # what may be wrong with a file that is being replaced


@dataclass
class FolderSync:
    """Making one reads files and writes nothing; `run` writes."""

    item: Item
    snapshot: Snapshot
    record: FetchRecord  # the new one
    earlier: FetchRecord | None
    hub: Hub | None  # None if caches hold everything
    links: dict[str, tuple[Path, str]] = field(default_factory=dict)  # the cached file and its hash
    downloads: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    received: int = 0

    @cached_property
    def names(self) -> Mapping[str, str]:
        return self.item.choose(self.snapshot.files)

    def _file(self, name: str) -> HubFile:
        return self.snapshot.files[self.names[name]]

    def _part(self, name: str) -> Path:
        return self.item.folder / OWN_FOLDER / partial_name(name, self._file(name))

    @property
    def bytes_needed(self) -> int:
        begun = sum(part.stat().st_size for name in self.downloads if (part := self._part(name)).is_file())
        return max(0, sum(self._file(name).size for name in self.downloads) - begun)

    def sort_files(self, caches: Sequence[Path], *, trusted: bool = False) -> None:
        # A `trusted` cache is the one that the snapshot's hashes were read from.
        has_files = not trusted and any(folder.exists() for folder in (self.item.folder, *caches))
        with working(f"Hashing what is here of {self.item.name}") if has_files else contextlib.nullcontext():
            for name in [name for name in self.names if not self._stays(name)]:
                file = self._file(name)
                for source in (cache / self.names[name] for cache in caches):
                    digest = None if trusted else _digest_if_sized(source, file)
                    if trusted or (digest and digest.matches):
                        self.links[name] = source.resolve(), digest.sha256 if digest else str(file.sha256)
                        break
                else:
                    self.downloads.append(name)

    def _stays(self, name: str) -> bool:
        # A whole file is replaced only if an earlier fetch put it there.
        path, file = self.item.folder / name, self._file(name)
        if not path.is_file():
            return False
        digest = Digest.of(path, file) if not file_problem(path) else _digest_if_sized(path, file)
        if digest and digest.matches and not self.item.convert:
            self.record.files[name] = {"size": digest.size, "sha256": digest.sha256}
            return True
        known = self.earlier.files.get(name) if self.earlier else None
        if digest is None or file_problem(path) or (known and known["sha256"] == digest.sha256):
            return False
        message = f"This file differs from that of {self.snapshot.repo} at {self.snapshot.revision[:12]}"
        if path.suffix in _WEIGHT_SUFFIXES:
            fix = "If it is damaged, delete it. If it is another model or revision, move the folder or give --revision."
            raise CairnError(error("other-weights", f"{message}, and shards must not be mixed.", str(path), fix))
        if not self.item.convert:
            self.findings.append(warning("own-file", f"{message}, and is kept.", str(path), "Delete it to fetch it."))
        return True

    def run(self) -> None:
        folder = self.item.folder
        # An interrupted change of revision must still know which files are its own.
        self.record.files = {**(self.earlier.files if self.earlier else {}), **self.record.files}
        self.record.write(folder)
        for name, (source, sha256) in self.links.items():
            link = folder / OWN_FOLDER / "link"
            link.unlink(missing_ok=True)
            link.symlink_to(source)
            self._place(name, link, sha256)
        if self.downloads:
            self._download_all()
        if self.item.config_only:  # any weights stay, whole or begun, and a full fetch goes on from here
            self.record.write(folder)
            return
        for name in [name for name in self.record.files if name not in self.names and self.item.kind == "model"]:
            self._drop(name, self.record.files.pop(name)["sha256"])
        for part in (folder / OWN_FOLDER).glob("*.part"):
            part.unlink()
        self.record.complete = True
        self.record.write(folder)

    def _drop(self, name: str, sha256: str) -> None:
        # A file of an earlier revision, such as a single shard, would be loaded in place of the new ones.
        path = self.item.folder / name
        if "/" not in name and path.is_file() and Digest.of(path).sha256 == sha256:
            path.unlink()

    def _download_all(self) -> None:
        assert self.hub
        hub, names = self.hub, sorted(self.downloads, key=lambda name: self._file(name).size)
        progress = Progress(sum(self._file(name).size for name in names))
        # This pool's threads are not waited for, so Ctrl-C works also while a server is silent.
        with working(f"Downloading {self.item.name}") as show, ThreadPool(_AT_ONCE) as pool:
            orders = {name: (hub, self.snapshot, self.names[name], self._part(name), progress) for name in names}
            jobs = {name: pool.apply_async(transfer, order) for name, order in orders.items()}
            try:
                while jobs:
                    next(iter(jobs.values())).wait(0.25)
                    for name in [name for name, job in jobs.items() if job.ready()]:
                        if digest := jobs.pop(name).get():
                            self._place(name, self._part(name), digest.sha256)
                    show(str(progress))
            finally:
                progress.stop.set()
        self.received = sum(progress.received.values())

    def _place(self, name: str, ready: Path, sha256: str) -> None:
        target, entry = self.item.folder / name, {"size": self._file(name).size, "sha256": sha256}
        if self.item.convert:
            raw, ready = ready, ready.with_name("converted")
            convert(self.item.convert, raw, Path(name).stem, ready)
            raw.unlink()
            made = Digest.of(ready)
            entry = {"size": made.size, "sha256": made.sha256, "source_sha256": sha256}
        with ready.open("rb") as file:
            os.fsync(file.fileno())
        self._set_aside(target)
        ready.replace(target)
        self.record.files[name] = entry
        self.record.write(self.item.folder)

    def _set_aside(self, path: Path) -> None:
        # A file that cannot be read may be somebody's edit with one typo in it.
        if path.is_file() and path.suffix not in _WEIGHT_SUFFIXES and file_problem(path) not in _WORTHLESS:
            aside = next(p for n in range(1, 1 << 30) if not (p := Path(f"{path}.damaged-{n}")).exists())
            message = f"{path.name} {file_problem(path)}; it is kept as {aside.name}."
            self.findings.append(warning("set-aside", message, str(path), "Delete it if you do not need it."))
            path.rename(aside)


def _digest_if_sized(path: Path, file: HubFile) -> Digest | None:
    return Digest.of(path, file) if path.is_file() and path.stat().st_size == file.size else None
