"""Makes an SFT recipe small enough for a CPU."""

from __future__ import annotations

import math
from pathlib import Path

from cairn.recipe import Recipe
from cairn.stack import Stack
from cairn.trainers.base import MockConfig
from cairn.trainers.mock_edits import SMALL, at_most, between, never
from cairn.trainers.verl.mock.data import describe_data
from cairn.trainers.verl.mock.devices import shrink_devices
from cairn.trainers.verl.mock.edits import Edits
from cairn.trainers.verl.mock.features import (
    prepare_training_features,
    refuse_what_cannot_be_mocked,
    turn_off_what_is_unavailable,
)
from cairn.trainers.verl.mock.models import describe_models
from cairn.trainers.verl.mock.real_inputs import compute_in_float32
from cairn.trainers.verl.mock.shrink import TRAIN_ROWS, mock_config, raise_learning_rate, shrink_schedule, stay_offline

_TINY_BATCH, _REAL_BATCH, _ROW_TOKENS, _MICRO_BATCH_TOKENS = 32, 4, 96, 512
_POSITIONS = 4096  # room for the prompts of a run that starts from this one's checkpoint


def shrink(recipe: Recipe, stack: Stack, root: Path | None, steps: int | None, nodes: int, real: bool) -> MockConfig:
    edits = Edits(recipe, stack, real_inputs=real)
    refuse_what_cannot_be_mocked(edits, stack)
    turn_off_what_is_unavailable(edits)
    topology = shrink_devices(edits, nodes)
    batch = edits.set(
        "data.train_batch_size",
        math.lcm(2 * topology.world, _REAL_BATCH if real else _TINY_BATCH),
        SMALL,
        lambda rows: at_most(TRAIN_ROWS)(rows) and rows % (2 * topology.world) == 0,
    )
    if not edits.get("data.use_dynamic_bsz"):
        edits.set("data.micro_batch_size_per_gpu", batch // topology.world // 2, "two micro-batches on a device", never)
    if not real:  # a lower limit would cut or refuse real rows
        room = _ROW_TOKENS + sum(len(str(edits.get(key))) for key in edits.keys("chat_template"))
        edits.set("data.max_length", room, SMALL, between(room, _POSITIONS))
    tokens = max(edits.size("data.max_length"), _MICRO_BATCH_TOKENS)
    if edits.get("data.use_dynamic_bsz"):
        edits.set("data.max_token_len_per_gpu", tokens, SMALL, between(edits.size("data.max_length"), math.inf))
    rows = min(edits.size("data.train_max_samples", TRAIN_ROWS), TRAIN_ROWS)
    steps = shrink_schedule(edits, steps, 1 if real else rows // batch)
    edits.set("data.num_workers", 0, "each worker is a process", between(0, 4))
    stay_offline(edits)
    prepare_training_features(edits, steps, topology.world)
    fixture = {}
    if real:
        compute_in_float32(edits)
        for split, most in (("train", rows), ("val", batch)):
            if split in recipe.data:
                edits.set(f"data.{split}_max_samples", most, "enough of your rows for a short run")
    else:
        raise_learning_rate(edits)
        fixture = describe_data(edits, root, {"train": TRAIN_ROWS, "val": batch})
        fixture["models"] = describe_models(edits, root, topology, max(tokens, _POSITIONS))
    return mock_config(edits, root, topology, steps, fixture, tokens)
