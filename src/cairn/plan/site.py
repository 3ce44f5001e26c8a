"""Where a plan is to run, and how the data root looks from inside."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cairn.findings import InputError, error
from cairn.places import DATA_PREFIX
from cairn.plan.model import Mount, Node

_MAX_LINK_DEPTH = 8


@dataclass(frozen=True)
class Site:
    root: Path  # the data root
    nodes: tuple[Node, ...] = ()  # for a real-device run; a mock run has none
    run_id: str = "RUN_ID"
    attempt: int = 1
    local: bool = False  # no container: the trainer sees this machine's paths
    image: str | None = None  # in place of the stack's
    sources: Mapping[str, Path] = field(default_factory=dict)  # edited checkouts, by package
    secrets: tuple[str, ...] = ()
    privileged: bool = False
    join_seconds: int = 600  # how long the head waits for the other nodes
    run_folder: Path | None = None  # if it does not lie under the root

    @property
    def run(self) -> Path:
        return self.run_folder or self.root / "runs" / self.run_id

    @property
    def run_mount(self) -> Mount:
        return self.mount(self.run, f"{DATA_PREFIX}/runs/{self.run_id}", writable=True)

    def mount(self, source: Path, target: str, *, writable: bool = False) -> Mount:
        return Mount(str(source), str(source) if self.local else target, read_only=not writable)

    def input_mounts(self, base: Path, folder: str) -> list[Mount]:
        whole = self.mount(base / folder, f"{DATA_PREFIX}/{folder}")
        return [whole] if self.local else list(_through_links(base / folder, whole.target, 0))

    def input_path(self, base: Path, relative: str) -> str:
        return str(base / relative) if self.local else f"{DATA_PREFIX}/{relative}"


def _through_links(path: Path, target: str, depth: int) -> Iterator[Mount]:
    """A link in a mounted folder would dangle in the container, so such a folder is mounted entry by entry."""
    if depth > _MAX_LINK_DEPTH:
        message = f"Links nest deeper than {_MAX_LINK_DEPTH} folders, or form a loop."
        raise InputError(error("too-deep", message, str(path), "Remove the link that leads back up."))
    if path.is_dir() and any(entry.is_symlink() for entry in path.rglob("*")):
        for entry in sorted(path.iterdir()):
            if entry.exists() and not entry.name.startswith("."):
                yield from _through_links(entry, f"{target}/{entry.name}", depth + 1)
    else:
        yield Mount(str(path.resolve()), target)
