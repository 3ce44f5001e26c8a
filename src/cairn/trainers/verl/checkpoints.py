"""The checkpoints that verl has finished writing, and the Hugging Face weights in them."""

from __future__ import annotations

import re
from pathlib import Path

from cairn.trainers.base import Checkpoint
from cairn.trainers.verl.settings import ACTOR, Settings

_STEP_FOLDER = re.compile(r"global_step_([0-9]+)")
_SHARD = re.compile(r"model_world_size_([0-9]+)_rank_[0-9]+\.pt")


def _last_finished(folder: Path) -> int | None:
    """verl names a step in this file only after all of it is written. A kill can leave the file empty."""
    try:
        text = (folder / "latest_checkpointed_iteration.txt").read_bytes().strip()
    except OSError:
        return -1
    return int(text) if text.isdigit() else None


def saved_ranks(step_folder: Path) -> int | None:
    """How many devices saved an FSDP checkpoint: as many must load it."""
    try:
        shards = [_SHARD.fullmatch(path.name) for path in (step_folder / "actor").iterdir()]
    except OSError:
        return None
    return next((int(shard[1]) for shard in shards if shard), None)


def complete_checkpoints(folder: Path) -> list[Checkpoint]:
    last, found = _last_finished(folder), []
    for step_folder in folder.glob("global_step_*"):
        step, actor = _STEP_FOLDER.fullmatch(step_folder.name), step_folder / "actor"
        # max_actor_ckpt_to_keep removes `actor` and leaves the step's folder.
        names = [path.name for path in actor.glob("*")]
        if not step or not names:
            continue
        finished = (step_folder / "data.pt").is_file() if last is None else int(step[1]) <= last
        ranks = saved_ranks(step_folder)
        if finished and sum(bool(_SHARD.fullmatch(name)) for name in names) >= (ranks or 0):
            found.append(Checkpoint(int(step[1]), step_folder, ranks))
    return sorted(found, key=lambda checkpoint: checkpoint.step)


def merge_argv(settings: Settings, checkpoint: str, target: str) -> tuple[str, ...]:
    actor, engine = f"{checkpoint}/actor", ACTOR + "megatron."
    if settings.megatron and settings[engine + "use_mbridge"] and not settings[engine + "use_dist_checkpointing"]:
        # The bridge saves the model as Hugging Face weights, and leaves no shards of it for verl's merger.
        folder = "model/huggingface" if settings.release.since("0.9.0") else "huggingface"
        return ("cp", "-R", f"{actor}/{folder}/.", target)
    merger = ("python", "-m", "verl.model_merger", "merge", "--backend", "megatron" if settings.megatron else "fsdp")
    return (*merger, "--local_dir", actor, "--target_dir", target)
