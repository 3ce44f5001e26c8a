"""A run's metrics, gathered from its log and from the trainer's own files."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from cairn.findings import CairnError
from cairn.metrics import parse_line, read_metrics

if TYPE_CHECKING:
    from cairn.runs.folder import Run

_CHUNK_BYTES = 1 << 20


class LogTail:
    """What a log has gained since it was last asked."""

    def __init__(self, path: Path, offset: int = 0, end: int | None = None) -> None:
        self.path, self.offset, self.end, self._partial = path, offset, end, b""

    def read(self) -> bytes:
        size = _CHUNK_BYTES if self.end is None else min(_CHUNK_BYTES, self.end - self.offset)
        with contextlib.suppress(FileNotFoundError), self.path.open("rb") as log:
            log.seek(self.offset)
            chunk = log.read(max(size, 0))
            self.offset += len(chunk)
            return chunk
        return b""

    def lines(self, chunk: bytes) -> list[bytes]:
        """The lines that a chunk completes."""
        *whole, partial = (self._partial + chunk).split(b"\n")
        self._partial = partial[-_CHUNK_BYTES:]
        return whole


def collect_metrics(run: Run) -> dict[int, dict[str, float]]:
    """Each step once. An attempt supersedes whatever came after the checkpoint that it began from."""
    metrics: dict[int, dict[str, float]] = {}
    attempts = run.record.attempts
    for attempt, following in zip(attempts, [*attempts[1:], None], strict=False):
        metrics = {step: data for step, data in metrics.items() if attempt.from_step and step <= attempt.from_step}
        tail = LogTail(run.log(), attempt.log_offsets[0], following.log_offsets[0] if following else None)
        found = [step for chunk in iter(tail.read, b"") for step in map(parse_line, tail.lines(chunk)) if step]
        # Ray can lose a log's last lines, and the trainer's file can lag: each fills the other's gaps.
        with contextlib.suppress(CairnError):
            found += read_metrics(run.folder / f"work/metrics-{attempt.number}.jsonl").items()
        for step, data in found:
            metrics[step] = {**metrics.get(step, {}), **data}
    return dict(sorted(metrics.items()))
