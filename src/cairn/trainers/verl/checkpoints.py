"""The checkpoints that verl has finished writing."""

from __future__ import annotations

import re
from pathlib import Path

from cairn.trainers.base import Checkpoint

_STEP_FOLDER = re.compile(r"global_step_([0-9]+)")
_SHARD = re.compile(r"model_world_size_([0-9]+)_rank_[0-9]+\.pt")


def _last_finished(folder: Path) -> int | None:
    """verl names a step in this file only after all of it is written. A kill can leave the file empty."""
    try:
        text = (folder / "latest_checkpointed_iteration.txt").read_bytes().strip()
    except OSError:
        return -1
    return int(text) if text.isdigit() else None


def complete_checkpoints(folder: Path) -> list[Checkpoint]:
    last, found = _last_finished(folder), []
    for step_folder in folder.glob("global_step_*"):
        step, actor = _STEP_FOLDER.fullmatch(step_folder.name), step_folder / "actor"
        # max_actor_ckpt_to_keep removes `actor` and leaves the step's folder.
        names = [path.name for path in actor.glob("*")]
        if not step or not names:
            continue
        finished = (step_folder / "data.pt").is_file() if last is None else int(step[1]) <= last
        ranks = [int(shard[1]) for name in names if (shard := _SHARD.fullmatch(name))]
        if finished and (not ranks or len(ranks) >= ranks[0]):
            found.append(Checkpoint(int(step[1]), step_folder, ranks[0] if ranks else None))
    return sorted(found, key=lambda checkpoint: checkpoint.step)
