from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cairn.findings import CairnError
from cairn.recipe import catalogue, model_config, weights_path
from cairn.recipe.models import base_model

_ROTARY_WIDTH = 64  # of latent attention, where a config does not give it
_MERGED_PATCHES = 4
_TOO_LARGE = 1 << 31  # for any dimension


@dataclass(frozen=True)
class VisionTower:
    layers: int = 0
    hidden: int = 0
    patches_per_token: int = _MERGED_PATCHES

    def parameters(self, output: int) -> int:
        """Count a standard vision transformer, and the two layers that project its merged patches."""
        merged = self.hidden * self.patches_per_token
        return 12 * self.layers * self.hidden**2 + merged * (merged + output)


@dataclass(frozen=True)
class Shape:
    name: str
    layers: int
    hidden: int
    heads: int
    kv_heads: int
    head_dim: int
    intermediate: int
    vocabulary: int
    tied: bool
    positions: int  # 0 if unknown
    experts: int = 0
    active_experts: int = 0
    expert_intermediate: int = 0
    dense_layers: int = 0  # of an MoE
    quantized: bool = False
    plain_attention: bool = True  # every layer caches all keys and values, so the cache's size is known
    shared_intermediate: int = 0  # of the experts that every token visits
    cached_layers: int = 0  # that cache every token; 0 if unknown
    latent_width: int = 0  # what latent attention caches for a token in place of keys and values
    vision: VisionTower = VisionTower()

    @property
    def embedding(self) -> int:
        return self.vocabulary * self.hidden

    @property
    def expert_parameters(self) -> int:
        return (self.layers - self.dense_layers) * self.experts * 3 * self.hidden * self.expert_intermediate

    @property
    def layer_parameters(self) -> int:
        """Count the parameters of all layers. Norms and biases, under 0.01%, are left out."""
        attention = 2 * self.hidden * self.head_dim * (self.heads + self.kv_heads)
        dense = self.dense_layers if self.experts else self.layers
        shared = (self.layers - dense) * self.hidden * (self.experts + 3 * self.shared_intermediate)  # with the router
        return self.layers * attention + dense * 3 * self.hidden * self.intermediate + shared + self.expert_parameters

    @property
    def vision_parameters(self) -> int:
        return self.vision.parameters(self.hidden)

    @property
    def parameters(self) -> int:
        return self.layer_parameters + self.embedding * (1 if self.tied else 2) + self.vision_parameters

    def cache_bytes(self, tp: int) -> float:
        """Return what one token takes of a device's KV cache, in 16 bits."""
        width = self.latent_width or 2 * self.head_dim * max(1, self.kv_heads / tp)
        return 2 * width * (self.cached_layers or self.layers)


def _number(config: Mapping[str, Any], *names: str) -> int:
    return next((value for key in names if type(value := config.get(key)) is int and 0 < value < _TOO_LARGE), 0)


def _vision_tower(config: Any) -> VisionTower:
    if not isinstance(config, dict):
        return VisionTower()
    return VisionTower(
        layers=_number(config, "depth", "num_hidden_layers"),
        hidden=_number(config, "embed_dim", "hidden_size"),
        patches_per_token=_number(config, "spatial_merge_size") ** 2 or _MERGED_PATCHES,
    )


def shape_of(name: str, config: Mapping[str, Any]) -> Shape | None:
    # None for a config that does not give a decoder's dimensions under the usual names.
    if isinstance(text := config.get("text_config"), dict):
        config = {**config, **text}
    number = partial(_number, config)
    layers, hidden, heads = number("num_hidden_layers"), number("hidden_size"), number("num_attention_heads")
    experts = number("num_experts", "num_local_experts", "n_routed_experts")
    if not (layers and hidden and heads and number("vocab_size")):
        return None
    kinds = config.get("layer_types")
    mixed = isinstance(kinds, list) and any(kind != "full_attention" for kind in kinds)
    sliding = number("sliding_window") and config.get("use_sliding_window", True)
    full = kinds.count("full_attention") if isinstance(kinds, list) else 0
    latent = number("kv_lora_rank")
    shared = number("n_shared_experts") * number("moe_intermediate_size") or number("shared_expert_intermediate_size")
    return Shape(
        name=name,
        layers=layers,
        hidden=hidden,
        heads=heads,
        kv_heads=number("num_key_value_heads") or heads,
        head_dim=number("head_dim") or max(hidden // heads, 1),
        intermediate=number("intermediate_size"),
        vocabulary=number("vocab_size"),
        tied=config.get("tie_word_embeddings") is True,
        positions=number("max_position_embeddings"),
        experts=experts,
        active_experts=number("num_experts_per_tok") if experts else 0,
        expert_intermediate=number("moe_intermediate_size", "intermediate_size") if experts else 0,
        dense_layers=min(number("first_k_dense_replace"), layers),
        quantized=bool(config.get("quantization_config")),
        plain_attention=not (mixed or sliding or number("kv_lora_rank", "full_attention_interval")),
        shared_intermediate=shared if experts else 0,
        cached_layers=full or layers // (number("full_attention_interval") or 1),
        latent_width=latent and latent + (number("qk_rope_head_dim") or _ROTARY_WIDTH),
        vision=_vision_tower(config.get("vision_config")),
    )


def count_parameters(model: str, root: Path | None) -> int | None:
    """Take the count from the catalogue, else from the size of the weights, else from the model's dimensions."""
    model = base_model(model, root)
    if known := catalogue.models().get(model, {}).get("parameters"):
        return int(known)
    try:
        config = model_config(model, root) or {}
    except CairnError:  # a damaged config.json, which the check of the weights reports
        return None
    width = 4 if "float32" in (config.get("dtype"), config.get("torch_dtype")) else 2
    # A folder may hold its weights in several formats, so only one is counted.
    for pattern in ("model*.safetensors", "pytorch_model*.bin"):
        if root and (files := [file for file in weights_path(model, root).glob(pattern) if file.is_file()]):
            return sum(file.stat().st_size for file in files) // width
    return shape.parameters if (shape := shape_of(model, config)) else None
