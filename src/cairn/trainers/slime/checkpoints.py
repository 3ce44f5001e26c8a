"""The checkpoints that slime or vime has finished writing."""

from __future__ import annotations

import re
from pathlib import Path

from cairn.trainers.base import Checkpoint

_FOLDER = re.compile(r"iter_([0-9]{7})")


def _last_finished(folder: Path) -> int:
    """Megatron names a checkpoint in this file after writing it, and loads none without the file."""
    try:
        return int((folder / "latest_checkpointed_iteration.txt").read_bytes())
    except (OSError, ValueError):
        return -1


def complete_checkpoints(folder: Path) -> list[Checkpoint]:
    """A checkpoint's step is the last rollout that it has learned from, counted from 0 as in the logs."""
    last, loader = _last_finished(folder), folder / "rollout"
    steps = sorted(int(name[1]) for path in folder.glob("iter_*") if (name := _FOLDER.fullmatch(path.name)))
    return [
        Checkpoint(step, folder / f"iter_{step:07}")
        for step in steps
        if step <= last
        and any((folder / f"iter_{step:07}").glob("*"))
        # The data loader's place is written last. A run with a data source of its own has no such folder.
        and (not loader.is_dir() or (loader / f"global_dataset_state_dict_{step}.pt").is_file())
    ]
