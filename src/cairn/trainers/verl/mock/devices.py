"""The fewest devices on which every kind of parallelism in the recipe still happens."""

from __future__ import annotations

import math
from dataclasses import dataclass

from cairn.trainers.mock_edits import FEW_WAYS, MOST_WAYS, at_most, never
from cairn.trainers.verl.mock.edits import Edits
from cairn.trainers.verl.settings import ACTOR, REF, REWARD_MODEL, ROLLOUT, TEACHERS, named_teachers


@dataclass(frozen=True)
class Topology:
    nodes: int
    training: int  # devices per node
    beside: int  # in the other pools
    head_splits: int  # the tiny model's heads, layers and experts must be multiples of these
    layer_splits: int
    expert_splits: int

    @property
    def world(self) -> int:
        return self.nodes * self.training


def shrink_devices(edits: Edits, nodes: int) -> Topology:
    real_world = edits.settings.training_pool.size
    rollout = _shrink_rollout(edits)
    sequence = [_fewest_ways(edits, key) for key in edits.keys("ulysses_sequence_parallel_size")]
    groups = [2 if real_world > 1 else 1, rollout, *sequence, *_shrink_fsdp_groups(edits, real_world)]
    heads, layers, experts = [edits.size(f"{ROLLOUT}tensor_model_parallel_size"), *sequence], [1], [1]
    for section in _megatron_sections(edits):
        tensor, pipeline, context, expert, expert_tensor = _shrink_megatron(edits, section)
        groups += [tensor * pipeline * context, expert * expert_tensor * pipeline]
        heads.append(tensor)
        layers.append(pipeline)
        experts.append(expert)
    if any(edits.size(key) > 1 for key in edits.keys("virtual_pipeline_model_parallel_size")):
        edits.skip("virtual-pipeline", "the mock splits the layers evenly, once")
    for key in edits.keys("virtual_pipeline_model_parallel_size", "_pipeline_stage", "pipeline_model_parallel_layout"):
        edits.set(key, None, "the mock splits the layers evenly, once", never)
    judge, judge_pool = _shrink_reward_model(edits, nodes)
    world = math.lcm(*groups, judge)
    training = math.lcm(rollout, judge, world // math.gcd(world, nodes))  # a replica of the engine stays on one node
    beside = _shrink_teachers(edits, nodes) + judge_pool
    if pool := edits.settings.rollout_pool:
        edits.set(f"{pool.section}nnodes", nodes, "the mock's nodes", never)
        beside += edits.set(f"{pool.section}n_gpus_per_node", rollout, "one replica of the engine", never)
    for key, size in {"trainer.nnodes": nodes, "trainer.n_gpus_per_node": training}.items():
        if key in edits.settings.given:  # otherwise it follows the recipe's hardware
            edits.set(key, size, "the mock's devices", never)
    return Topology(nodes, training, beside, math.lcm(*heads), math.lcm(*layers), math.lcm(*experts))


def _fewest_ways(edits: Edits, key: str) -> int:
    """Lower a parallel size to 2, or for a real model to the least factor of its heads or layers."""
    size = edits.size(key)
    ways = next((ways for ways in range(2, 17) if size % ways == 0), size) if edits.real_inputs else 2
    return edits.cap(key, ways, FEW_WAYS, at_most(MOST_WAYS))


def _shrink_rollout(edits: Edits) -> int:
    tensor = _fewest_ways(edits, f"{ROLLOUT}tensor_model_parallel_size")
    if edits.size(key := f"{ROLLOUT}data_parallel_size") > 1 and not edits.settings.release.since("0.9.0"):
        edits.set(key, 1, reason := "on one node this verl gives an engine's ranks the same socket", never)
        edits.skip("engine-data-parallel", reason)
    devices = tensor * _fewest_ways(edits, key)
    if edits.size(f"{ROLLOUT}expert_parallel_size") > 1:
        edits.set(f"{ROLLOUT}expert_parallel_size", devices, "it must equal the engine's devices", never)
    return devices


def _shrink_fsdp_groups(edits: Edits, real_world: int) -> list[int]:
    # A shard group smaller than the job means hybrid sharding, which takes two groups.
    worlds = []
    for key in edits.keys(".fsdp_size"):
        if 0 < edits.size(key, 0) < real_world:
            worlds.append(2 * _fewest_ways(edits, key))
        elif edits.size(key, 0):
            edits.set(key, -1, "it shards over all devices, as before", never)
    return worlds


def _megatron_sections(edits: Edits) -> list[str]:
    settings = edits.settings
    roles = {ACTOR: True, REF: settings.uses_reference, "critic.": settings.uses_critic}
    return [f"{role}megatron." for role, used in roles.items() if used and settings.megatron]


def _shrink_megatron(edits: Edits, section: str) -> tuple[int, int, int, int, int]:
    names = [*(f"{kind}_model_parallel_size" for kind in ("tensor", "pipeline", "expert")), "context_parallel_size"]
    tensor, pipeline, expert, context = (_fewest_ways(edits, section + name) for name in names)
    for name in names:  # MindSpeed reads these copies
        _fewest_ways(edits, f"{section}override_transformer_config.{name}")
    edits.features += ["context-parallel"] * (context > 1)
    expert_tensor = f"{section}expert_tensor_parallel_size"
    return tensor, pipeline, context, expert, _fewest_ways(edits, expert_tensor) if edits.get(expert_tensor) else tensor


def _shrink_reward_model(edits: Edits, nodes: int) -> tuple[int, int]:
    """Return the devices of one replica among the training devices, and those in a pool of its own."""
    if not edits.get(f"{REWARD_MODEL}enable"):
        return 1, 0
    tensor = _fewest_ways(edits, f"{REWARD_MODEL}rollout.tensor_model_parallel_size")
    for kind in ("data", "expert"):
        edits.cap(f"{REWARD_MODEL}rollout.{kind}_parallel_size", 1, "the mock engine is one process", never)
    if not edits.get(f"{REWARD_MODEL}enable_resource_pool"):
        return tensor, 0
    edits.set(f"{REWARD_MODEL}nnodes", nodes, "the mock's nodes", never)
    return 1, edits.set(f"{REWARD_MODEL}n_gpus_per_node", tensor, "one replica of the reward model", never)


def teacher_names(edits: Edits) -> list[str]:
    return (named_teachers(edits.keys("")) or ["teacher_model"]) if edits.settings.distils else []


def _shrink_teachers(edits: Edits, nodes: int) -> int:
    """Give each teacher one replica, in a pool of their own. Return the pool's devices per node."""
    if not edits.settings.distils:
        return 0
    pool = 0
    for name in teacher_names(edits):
        pool += _fewest_ways(edits, f"{TEACHERS}{name}.inference.tensor_model_parallel_size")
        edits.cap(f"{TEACHERS}{name}.inference.data_parallel_size", 1, "the mock engine is one process", never)
        if edits.size(f"{TEACHERS}{name}.num_replicas", 0):
            edits.set(f"{TEACHERS}{name}.num_replicas", nodes, "one replica per node", never)
    edits.set("distillation.nnodes", nodes, "the mock's nodes", never)
    edits.set("distillation.n_gpus_per_node", pool, "one replica of the teacher", never)
    return pool
