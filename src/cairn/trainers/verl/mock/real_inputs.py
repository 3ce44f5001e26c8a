"""What a mock run on the recipe's own weights and rows changes, and the memory that it needs."""

from __future__ import annotations

import math
from pathlib import Path

from cairn.inputs.shape import count_parameters
from cairn.recipe import model_config
from cairn.sizes import GIB
from cairn.trainers.base import MemoryNeed
from cairn.trainers.mock_edits import between
from cairn.trainers.tiny_model import flattened
from cairn.trainers.verl.mock.devices import Topology
from cairn.trainers.verl.mock.edits import Edits
from cairn.trainers.verl.settings import ACTOR, BUCKET, REF, ROLLOUT

_VALIDATION_ROWS = 8
_FLOAT32 = 4  # bytes
_FASTER = "float32: on most CPUs, 16-bit products are many times slower"
# Copies of a model's weights in float32.
_TRAINED_COPIES = 6  # the weights, their gradient, Adam's two moments, and two for an update or a save
_LORA_COPIES = 3  # the weights, and two while the adapters are merged
_LOGIT_COPIES = 4
_PROCESS_BYTES, _DEVICE_BYTES = 2 * GIB, GIB // 2


def limit_rows(edits: Edits, train_rows: int) -> None:
    """Keep verl from tokenizing and validating on more rows than a short run needs."""
    limits = {"data.train_max_samples": train_rows}
    if edits.original.data.get("val"):
        limits["data.val_max_samples"] = _VALIDATION_ROWS
    for key, rows in limits.items():
        if not 0 < edits.size(key, 0) <= rows:
            edits.set(key, rows, "enough of your rows for a short run")


def compute_in_float32(edits: Edits) -> None:
    """Switch FSDP and the engine to float32. Megatron takes only 16-bit types, so it keeps the recipe's."""
    settings = edits.settings
    if settings.release.backend != "dp":
        return
    sections = {
        f"{ACTOR}fsdp_config.": True,
        f"{REF}fsdp_config.": settings.uses_reference,
        "critic.fsdp.": settings.uses_critic,
    }
    for section in (section for section, used in sections.items() if used):
        edits.set(f"{section}mixed_precision.param_dtype", "fp32", _FASTER)
    if settings.legacy_workers:  # their actor takes the type for autocast from another key
        edits.set(f"{ACTOR}fsdp_config.dtype", "float32", _FASTER)
    if not settings.is_sft:
        edits.set(f"{ROLLOUT}dtype", "float32", "as the trainer computes")


def fit_bucket(edits: Edits, root: Path | None) -> None:
    """Size the weight bucket for the embedding: through shared memory, a tensor must fit into one bucket."""
    model = edits.original.model
    if embedding := _dimension(model, root, "vocab_size") * _dimension(model, root, "hidden_size"):
        least = max(math.ceil(embedding * _FLOAT32 / (1 << 20)), 128)
        edits.set(BUCKET, least, "the embedding must fit, and it is allocated", between(least, math.inf))


def memory_needs(edits: Edits, root: Path | None, topology: Topology, tokens: int) -> tuple[MemoryNeed, ...]:
    """Estimate the peak on this machine, which holds all mock devices. `tokens` are those of a micro-batch."""
    recipe, settings = edits.original, edits.settings
    lora = settings.has_lora()
    replicas = topology.world // edits.size(f"{ROLLOUT}tensor_model_parallel_size")
    shard_groups = topology.world // edits.size(f"{ACTOR}fsdp_config.fsdp_size", topology.world)
    trained = _LORA_COPIES if lora or settings.evaluates_only else _TRAINED_COPIES
    uses = [("training", recipe.model, trained * shard_groups)]
    uses += [] if settings.is_sft else [("rollout", recipe.model, replicas)]
    if settings.uses_reference and not lora:
        uses.append(("reference", recipe.model, 1))
    if settings.uses_critic:
        uses.append(("critic", recipe.models.get("critic", recipe.model), _TRAINED_COPIES))
    uses += [(role, name, topology.nodes) for role, name in recipe.models.items() if role != "critic"]
    needs = []
    for role, name, copies in uses:
        count, each = count_parameters(name, root) or 0, copies * _FLOAT32
        needs.append(MemoryNeed(f"{role}: {count:,} parameters of {name} x {each} bytes", count * each))
    logits = topology.world * tokens * _dimension(recipe.model, root, "vocab_size") * _FLOAT32 * _LOGIT_COPIES
    devices = topology.nodes * (topology.training + topology.beside)
    return (
        *needs,
        MemoryNeed(f"logits of {tokens} tokens", logits),
        MemoryNeed("Ray and the trainer's processes", topology.nodes * _PROCESS_BYTES + devices * _DEVICE_BYTES),
    )


def _dimension(model: str, root: Path | None, name: str) -> int:
    size = flattened(model_config(model, root) or {}).get(name)
    return size if type(size) is int else 0
