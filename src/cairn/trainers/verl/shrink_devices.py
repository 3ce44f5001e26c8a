"""The fewest devices on which every kind of parallelism in the recipe still happens."""

from __future__ import annotations

import math
from dataclasses import dataclass

from cairn.trainers.verl.shrink_edits import ACTOR, ROLLOUT, Edits, at_most, never

_TWO_WAYS = "two ways exercise the same code"
_MOST_WAYS = 4  # from the command line
_TEACHERS = "distillation.teacher_models."


@dataclass(frozen=True)
class Topology:
    nodes: int
    training: int  # devices per node
    teaching: int
    head_splits: int  # the tiny model's heads, layers and experts must be multiples of these
    layer_splits: int
    expert_splits: int

    @property
    def world(self) -> int:
        return self.nodes * self.training


def shrink_devices(edits: Edits, nodes: int) -> Topology:
    recipe = edits.original
    real_world = recipe.nodes * recipe.devices - _teacher_devices(edits)
    rollout = _shrink_rollout(edits)
    sequence = [_two_ways(edits, key) for key in edits.keys("ulysses_sequence_parallel_size")]
    groups = [2 if real_world > 1 else 1, rollout, *sequence, *_shrink_fsdp_groups(edits, real_world)]
    heads, layers, experts = [rollout, *sequence], [1], [1]
    for engine in dict.fromkeys(key.rpartition(".")[0] for key in edits.keys("parallel_size") if ".megatron." in key):
        tensor, pipeline, expert, expert_tensor = _shrink_megatron(edits, engine)
        groups += [tensor * pipeline, expert * expert_tensor * pipeline]
        heads.append(tensor)
        layers.append(pipeline)
        experts.append(expert)
    for key in edits.keys("virtual_pipeline_model_parallel_size", "_pipeline_stage", "pipeline_model_parallel_layout"):
        edits.set(key, None, "the tiny model has one layer per stage", never)
    world = math.lcm(*groups)
    training = math.lcm(rollout, world // math.gcd(world, nodes))  # a replica of the engine stays on one node
    teaching = _shrink_teachers(edits, nodes)
    return Topology(nodes, training, teaching, math.lcm(*heads), math.lcm(*layers), math.lcm(*experts))


def _two_ways(edits: Edits, key: str, default: int = 1) -> int:
    return edits.cap(key, 2, _TWO_WAYS, at_most(_MOST_WAYS), default)


def _shrink_rollout(edits: Edits) -> int:
    tensor = _two_ways(edits, f"{ROLLOUT}.tensor_model_parallel_size", default=2)
    edits.cap(f"{ROLLOUT}.data_parallel_size", 1, "the mock engine is one process", never)
    if edits.size(f"{ROLLOUT}.expert_parallel_size", 1) > 1:
        edits.set(f"{ROLLOUT}.expert_parallel_size", tensor, "it must equal the engine's devices", never)
    return tensor


def _shrink_fsdp_groups(edits: Edits, real_world: int) -> list[int]:
    """A shard group smaller than the job means hybrid sharding, which takes two groups."""
    worlds = []
    for key in edits.keys(".fsdp_size"):
        if 0 < edits.size(key, 0) < real_world:
            worlds.append(2 * _two_ways(edits, key))
        elif edits.size(key, 0):
            edits.set(key, -1, "it shards over all devices, as before", never)
    return worlds


def _shrink_megatron(edits: Edits, engine: str) -> tuple[int, int, int, int]:
    def ways(name: str, default: int = 1) -> int:
        inherited = edits.size(f"{ACTOR}.megatron.{name}", default) if ".ref." in engine else default
        return _two_ways(edits, f"{engine}.{name}") if edits.get(f"{engine}.{name}") else min(inherited, 2)

    edits.cap(f"{engine}.context_parallel_size", 1, "the mock device has no ring attention", never)
    tensor = ways("tensor_model_parallel_size")
    return (
        tensor,
        ways("pipeline_model_parallel_size"),
        ways("expert_model_parallel_size"),
        ways("expert_tensor_parallel_size", tensor),
    )


def _teacher_devices(edits: Edits) -> int:
    if not edits.get("distillation.enabled"):
        return 0
    return edits.size("distillation.n_gpus_per_node", 8) * edits.size("distillation.nnodes", 1)


def _shrink_teachers(edits: Edits, nodes: int) -> int:
    """One replica of each teacher, in a pool of their own. Returns the pool's devices per node."""
    if not edits.get("distillation.enabled"):
        return 0
    names = {key.removeprefix(_TEACHERS).partition(".")[0] for key in edits.keys("", under=_TEACHERS)}
    pool = 0
    for name in sorted(names - {"teacher_model"}) or ["teacher_model"]:
        pool += _two_ways(edits, f"{_TEACHERS}{name}.inference.tensor_model_parallel_size", default=2)
        edits.cap(f"{_TEACHERS}{name}.inference.data_parallel_size", 1, "the mock engine is one process", never)
        if edits.size(f"{_TEACHERS}{name}.num_replicas", 0):
            edits.set(f"{_TEACHERS}{name}.num_replicas", nodes, "one replica per node", never)
    edits.set("distillation.nnodes", nodes, "the mock's nodes", never)
    edits.set("distillation.n_gpus_per_node", pool, "one replica of the teacher", never)
    return pool
