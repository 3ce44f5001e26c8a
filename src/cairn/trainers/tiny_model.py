"""Shrinks any model's config.json by the names of its sizes. All else in it stays, and with that the architecture."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

_HEAD_WIDTH = 16
_LEAST_POSITIONS = 512
_EXPERT_COUNTS = ("num_experts", "num_local_experts", "n_routed_experts")
_NOT_ARCHITECTURE = ("architectures", "quantization_config", "text_config", "id2label", "label2id", "vocab_size")
_VISION_WIDTH = 64
# The vision models whose processors verl knows, and which share Qwen's way of cutting a picture.
VISION_FAMILIES = ("qwen2_vl", "qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe", "qwen3_5", "qwen3_5_moe")


def flattened(config: Mapping[str, Any]) -> dict[str, Any]:
    text = config.get("text_config")
    return {**config, **text, "model_type": config.get("model_type")} if isinstance(text, dict) else dict(config)


def parts_of(config: Mapping[str, Any]) -> list[str]:
    """Name what an architecture has beyond a dense decoder, as `coverage` does."""
    flat = flattened(config)
    has = {
        "moe": any(flat.get(name) for name in _EXPERT_COUNTS),
        "latent-attention": flat.get("kv_lora_rank"),
        "hybrid-attention": flat.get("full_attention_interval")
        or "linear_attention" in (flat.get("layer_types") or ()),
    }
    return [part for part, is_there in has.items() if is_there]


def tiny_sizes(head_splits: int, layer_splits: int, expert_splits: int, positions: int) -> dict[str, Any]:
    """Return the tiny value of every size that an architecture may have. Each splits as often as is asked."""
    groups, layers = math.lcm(2, head_splits), math.lcm(2, layer_splits)
    width = 2 * groups * _HEAD_WIDTH
    vision = {
        **{"depth": 2, "num_heads": 2 * groups, "intermediate_size": 2 * _VISION_WIDTH, "out_hidden_size": width},
        **{"hidden_size": _VISION_WIDTH, "embed_dim": _VISION_WIDTH, "num_position_embeddings": 16},
        **{"deepstack_visual_indexes": [0], "fullatt_block_indexes": [1]},
    }
    return {
        **dict.fromkeys(("num_hidden_layers", "max_window_layers"), layers),
        **{"full_attention_interval": 2, "first_k_dense_replace": 1},
        **{"hidden_size": width, "intermediate_size": 2 * width},
        **dict.fromkeys(("num_attention_heads", "linear_num_value_heads"), 2 * groups),
        **dict.fromkeys(("num_key_value_heads", "linear_num_key_heads"), groups),
        **dict.fromkeys(("head_dim", "linear_key_head_dim", "linear_value_head_dim"), _HEAD_WIDTH),
        **dict.fromkeys(("qk_nope_head_dim", "qk_rope_head_dim", "v_head_dim"), _HEAD_WIDTH),
        **dict.fromkeys(("kv_lora_rank", "q_lora_rank"), 2 * _HEAD_WIDTH),
        **dict.fromkeys(_EXPERT_COUNTS, 2 * math.lcm(2, expert_splits)),
        **dict.fromkeys(("moe_intermediate_size", "shared_expert_intermediate_size"), 3 * _HEAD_WIDTH),
        **{"num_experts_per_tok": 2, "n_group": 1, "topk_group": 1},
        **dict.fromkeys(("num_nextn_predict_layers", "mtp_num_hidden_layers"), 0),
        "max_position_embeddings": max(positions, _LEAST_POSITIONS),
        "vision_config": vision,
    }


def _shrunk(real: Mapping[str, Any], sizes: Mapping[str, Any]) -> dict[str, Any]:
    kept = {
        name: value
        for name, value in real.items()
        if name not in _NOT_ARCHITECTURE and not name.endswith(("_token_id", "dtype", "_version", "_name_or_path"))
    }
    return kept | {name: sizes[name] for name, value in kept.items() if value and name in sizes}


def tiny_config(real: Mapping[str, Any], sizes: Mapping[str, Any]) -> dict[str, Any]:
    flat = flattened(real)
    always = ("num_hidden_layers", "hidden_size", "num_attention_heads", "num_key_value_heads", "head_dim")
    config = _shrunk(flat, sizes) | {name: sizes[name] for name in (*always, "max_position_embeddings")}
    for name, value in flat.items():  # a list with an entry for each layer keeps one of each kind
        if isinstance(value, list) and name in config and len(value) == flat.get("num_hidden_layers"):
            kinds = [kind for index, kind in enumerate(value) if kind not in value[:index]]
            config[name] = [kinds[layer % len(kinds)] for layer in range(config["num_hidden_layers"])]
    if flat.get("kv_lora_rank"):  # latent attention has no groups of heads
        config["num_key_value_heads"] = config["num_attention_heads"]
    if isinstance(vision := flat.get("vision_config"), dict):
        config["vision_config"] = _shrunk(vision, sizes["vision_config"])
        if "embed_dim" in vision:  # Qwen2-VL means the text's width by this name
            config["vision_config"]["hidden_size"] = config["hidden_size"]
    return config
