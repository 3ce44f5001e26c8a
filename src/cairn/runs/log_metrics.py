"""A run's metrics, gathered from its log and from the trainer's own files."""

from __future__ import annotations

import contextlib
import json
import shutil
from pathlib import Path

from cairn.files import write_atomically
from cairn.findings import CairnError, InputError, error
from cairn.metrics import Metrics, parse_line, read_metrics
from cairn.metrics.history import Steps, counts_updates, is_training, last_step
from cairn.metrics.lines import json_step
from cairn.paths import RUN_RECORD, display_path
from cairn.runs.folder import METRICS, Run
from cairn.runs.record import Attempt
from cairn.terminal import printable, say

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
        *whole, partial = (self._partial + chunk).split(b"\n")
        self._partial = partial[-_CHUNK_BYTES:]
        return whole


def attempt_metrics(run: Run, attempt: Attempt) -> Steps:
    following = next((each for each in run.record.attempts if each.number > attempt.number), None)
    tail = LogTail(run.log(), attempt.log_offsets[0], following.log_offsets[0] if following else None)
    found = [step for chunk in iter(tail.read, b"") for step in map(parse_line, tail.lines(chunk)) if step]
    # Ray can lose a log's last lines, and the trainer's file can lag: each fills the other's gaps.
    with contextlib.suppress(CairnError):
        found += read_metrics(run.folder / f"work/metrics-{attempt.number}.jsonl").items()
    metrics: Steps = {}
    for step, data in found:
        metrics.setdefault(step, {}).update(data)
    return dict(sorted(metrics.items()))


def _up_to_checkpoint(earlier: Steps, new: Steps, from_step: int) -> Steps:
    """Keep of earlier attempts what led to the checkpoint that a new one began from."""
    first_update = min((step for step, data in new.items() if any(map(counts_updates, data))), default=from_step + 1)
    # slime's first checkpoint is that of rollout 0, which the record cannot tell from a fresh start.
    if not from_step and (not is_training(earlier.get(0, {})) or is_training(new.get(0, {}))):
        return {}
    kept = {
        step: {
            name: value
            for name, value in data.items()
            if (step < first_update if counts_updates(name) else step <= from_step)
        }
        for step, data in earlier.items()
    }
    return {step: data for step, data in kept.items() if data}


def collect_metrics(run: Run) -> Steps:
    """Gather each step once. An attempt replaces what came after its checkpoint as soon as it has trained a step."""
    metrics: Steps = {}
    for attempt in run.record.attempts:
        new = attempt_metrics(run, attempt)
        has_trained = any(is_training(data) or step > attempt.from_step for step, data in new.items())
        if has_trained:
            metrics = _up_to_checkpoint(metrics, new, attempt.from_step)
        for step, data in new.items():
            old = metrics.get(step, {})
            metrics[step] = {**old, **data} if has_trained else {**data, **old}
    return dict(sorted(metrics.items()))


def metrics_text(metrics: Metrics, *, mock: bool) -> str:
    """Write the text of `metrics.jsonl`. A mock run's says so, for when it is copied out of its folder."""
    mark = {"mock": True} if mock else {}
    return "".join(json.dumps({"step": step, "data": data, **mark}) + "\n" for step, data in metrics.items())


def _stored_metrics(path: Path) -> Steps | None:
    """Read `metrics.jsonl` as Cairn writes it, or return None if it is anything else."""
    try:
        with path.open("rb") as file:
            rows = [json_step(json.loads(line, parse_int=float)) for line in file]
    except (OSError, ValueError, RecursionError):
        return None
    return dict(filter(None, rows)) if all(rows) else None


def run_metrics(run: Run) -> Steps:
    """Return a run's metrics by step. `metrics.jsonl` is believed only where it agrees with the record."""
    record, path = run.record, run.folder / METRICS
    if record.status == "running":
        return collect_metrics(run)
    stored = _stored_metrics(path)
    if stored is not None and not record.attempts:
        return stored
    is_whole = stored and list(stored) == list(range(min(*stored, 1), max(stored) + 1))
    if stored and is_whole and record.step in (last_step(stored), max(stored)):  # older records count updates
        return stored
    metrics = collect_metrics(run)
    if max(metrics, default=0) < record.step and len(metrics) <= len(stored or ()):
        metrics = stored or {}
    if max(metrics, default=0) < record.step:
        message = f"The run reached step {record.step}, but neither metrics.jsonl nor run.log holds that step."
        fix = "Restore either file. `cairn metrics FILE` reads what is left of one."
        raise InputError(error("damaged-metrics", message, str(run.folder), fix))
    if path.exists() and (stored is None or not stored.keys() >= metrics.keys()):
        say(printable(f"{display_path(path)} is damaged or incomplete: the metrics are read from the run's logs."))
    return metrics


def store_metrics(run: Run, metrics: Steps) -> None:
    write_atomically(run.folder / METRICS, metrics_text(metrics, mock=run.record.mock))
    shutil.copymode(run.folder / RUN_RECORD, run.folder / METRICS)
