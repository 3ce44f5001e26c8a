"""The fewest devices on which every kind of parallelism in the recipe still happens."""

from __future__ import annotations

import math

from cairn.trainers.mock_edits import FEW_WAYS, MOST_WAYS, at_most, never, with_hardware
from cairn.trainers.slime.mock.edits import Edits
from cairn.trainers.slime.settings import UNEVEN_STAGES

_DERIVED = ("actor-num-nodes", "actor-num-gpus-per-node", "critic-num-nodes", "critic-num-gpus-per-node")
_ENGINE_SPLITS = [f"{engine}-{kind}-parallel-size" for engine in ("sglang", "vllm") for kind in ("data", "pipeline")]


def shrink_devices(edits: Edits, nodes: int) -> int:
    """Return the number of data-parallel ranks."""
    kinds, real = ("tensor-model", "pipeline-model", "context", "expert-model", "expert-tensor"), edits.real.pools
    tensor, pipeline, context, expert, _ = (
        edits.cap(f"{kind}-parallel-size", 2, FEW_WAYS, at_most(MOST_WAYS)) for kind in kinds
    )
    experts = expert * edits.size("expert-tensor-parallel-size", tensor) if edits.get("num-experts") else 1
    for flag in UNEVEN_STAGES:
        edits.remove(flag, "the mock splits the layers evenly")
    for flag in _ENGINE_SPLITS:
        edits.remove(flag, "the mock engine is one process")
    engine = edits.cap("rollout-num-gpus-per-engine", 2, FEW_WAYS, at_most(MOST_WAYS)) if real.rollout else 1
    has_own_pool = bool(real.rollout and not real.colocate)
    # An engine stays on one node. Of two nodes, either each does both, or one trains and the other generates.
    on_nodes = engine * nodes if not has_own_pool else engine if nodes > 1 else 1
    actor = math.lcm(tensor * pipeline * context, experts * pipeline, min(real.actor, 2), on_nodes)
    training = actor * (2 if real.critic else 1)
    for flag in (*_DERIVED, "num-gpus-per-node", *(() if has_own_pool else ["rollout-num-gpus"])):
        edits.remove(flag, "it follows from the mock's devices")
    rollout = 0
    if has_own_pool:
        rollout = edits.set("rollout-num-gpus", training if nodes > 1 else engine, "the mock's devices", never)
    resized, changes = with_hardware(edits.recipe, nodes, (training + rollout) // nodes)
    edits.changes[:0] = changes
    edits.use(resized)
    return actor // (tensor * pipeline * context)
