"""Describes, for the mock launcher, the tiny models that stand in for a recipe's."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cairn.findings import InputError, error, warning
from cairn.inputs.integrity import fetch_command
from cairn.recipe import model_config, weights_folder, weights_path
from cairn.recipe.models import is_on_hub, is_tiny, model_field
from cairn.trainers.base import Change
from cairn.trainers.tiny_model import VISION_FAMILIES, parts_of, tiny_config, tiny_sizes
from cairn.trainers.verl.mock.devices import Topology
from cairn.trainers.verl.mock.edits import Edits
from cairn.trainers.verl.settings import MODEL

_EXPERTS_IN_NAME = re.compile(r"[0-9]B-A[0-9]", re.IGNORECASE)
_EXPERTS = {"num_experts": 1, "num_experts_per_tok": 1, "moe_intermediate_size": 1, "norm_topk_prob": True}


def describe_models(edits: Edits, root: Path | None, topology: Topology, positions: int) -> list[dict[str, Any]]:
    sizes = tiny_sizes(topology.head_splits, topology.layer_splits, topology.expert_splits, positions)
    models: dict[str, dict[str, Any]] = {}
    for role, name in edits.original.all_models.items():
        key = model_field(role)
        if is_tiny(name, root):
            edits.changes.append(Change(key, name, name, "kept: that mock run's own tiny model"))
            continue
        known = model_config(name, root) or {}
        real = known if "model_type" in known else _guess(edits, key, name, topology)
        if real.get("vision_config") and real["model_type"] not in VISION_FAMILIES:
            message = f"{name} is a vision model of type {real['model_type']}, and the mock shrinks only Qwen's."
            fix = "Mock the rest of the recipe with --model Qwen/Qwen2.5-VL-7B-Instruct."
            raise InputError(error("mock-unsupported", message, edits.original.where(key), fix))
        config = tiny_config(real, sizes)
        model: dict[str, Any] = {"path": weights_folder(name), "role": role, "config": config, "sizes": sizes}
        if role == "reward":
            model["scores"] = _is_classifier(edits, real)
        if role == "model":
            model["chat_template"] = edits.get(f"{MODEL}custom_chat_template")
            edits.features += parts_of(config)
            if edits.settings.megatron and "hybrid-attention" in edits.features:
                message = f"Megatron runs the linear attention of {name} only on Triton kernels, which the mock lacks."
                fix = "Mock this model with FSDP, or these settings with --model Qwen/Qwen3-30B-A3B."
                raise InputError(error("mock-unsupported", message, edits.original.where(key), fix))
            if root and weights_path(name, root).is_dir():
                edits.own_inputs[weights_folder(name)] = weights_path(name, root)
        models.setdefault(name, model)
        tiny = f"{config['model_type']}, {config['num_hidden_layers']} layers of width {config['hidden_size']}"
        why = "generated, with the same architecture" if real is known else "generated, with a guessed architecture"
        edits.changes.append(Change(key, name, tiny, why))
    return list(models.values())


def _is_classifier(edits: Edits, config: Mapping[str, Any]) -> bool:
    # Without a reward function of the user's, verl asks for a score and never for text.
    return not edits.original.reward or "ForSequenceClassification" in str(config.get("architectures"))


def _guess(edits: Edits, key: str, name: str, topology: Topology) -> dict[str, Any]:
    """Choose an architecture that at least has what the recipe's settings and rows need."""
    is_policy = key == "model"
    has_experts = (is_policy and topology.expert_splits > 1) or bool(_EXPERTS_IN_NAME.search(name))
    sees = key != "models.reward" and "vision" in edits.features
    family = "qwen3" + "_vl" * sees + "_moe" * has_experts
    message = f"The architecture of {name} is unknown, so a tiny {family} stands in for it."
    fix = f"{fetch_command(edits.original, '--only', 'config')} gets its config.json into {weights_folder(name)}."
    fix = fix if is_on_hub(name) else "Check the path: a model's folder holds its config.json."
    edits.findings.append(warning("mock-model-unknown", message, edits.original.where(key), fix))
    edits.swap("architecture", f"a {family} stands in for {name}")
    return {"model_type": family} | (_EXPERTS if has_experts else {}) | ({"vision_config": {}} if sees else {})
