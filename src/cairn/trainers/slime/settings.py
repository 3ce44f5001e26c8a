"""A slime or vime recipe with its flags worked out: what the command and the checks both start from."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cairn.recipe import Recipe, model_config
from cairn.trainers.slime.flags import given_flags
from cairn.trainers.slime.model_flags import model_flags

MAX_SIZE = 2**31
REPLAY = "use-rollout-routing-replay"
UNEVEN_STAGES = (
    "decoder-first-pipeline-num-layers",
    "decoder-last-pipeline-num-layers",
    "pipeline-model-parallel-layout",
    "account-for-embedding-in-pipeline-split",
    "account-for-loss-in-pipeline-split",
)
VIRTUAL_STAGES = ("num-layers-per-virtual-pipeline-stage", "num-virtual-stages-per-pipeline-rank")
_WITHOUT_ENGINES = ("debug-train-only", "load-debug-rollout-data")
# The trainers' own defaults, for the flags that Cairn reasons about.
DEFAULTS: Mapping[str, Any] = {
    "advantage-estimator": "grpo",
    "context-parallel-size": 1,
    "expert-model-parallel-size": 1,
    "input-key": "input",
    "kl-coef": 0,
    "kl-loss-coef": 0,
    "megatron-to-hf-mode": "raw",
    "micro-batch-size": 1,
    "n-samples-per-eval-prompt": 1,
    "n-samples-per-prompt": 1,
    "optimizer": "adam",
    "pipeline-model-parallel-size": 1,
    "rollout-num-gpus-per-engine": 1,
    "tensor-model-parallel-size": 1,
    "train-backend": "megatron",
}


@dataclass(frozen=True)
class Pools:
    actor: int
    rollout: int
    critic: int  # slime's has devices of its own; vime's shares the actor's
    colocate: bool

    @property
    def needed(self) -> int:
        return self.actor + self.critic + (0 if self.colocate else self.rollout)


@dataclass(frozen=True)
class Settings:
    recipe: Recipe
    config: Mapping[str, Any] | None  # the model's config.json, where it is known
    given: Mapping[str, Any]  # the recipe's settings, by flag
    derived: Mapping[str, tuple[Any, str]]  # flag -> its value, and the top-level field that it follows from
    pools: Pools
    other_names: Mapping[str, str]  # a flag's usual name -> the one that the recipe has

    def written(self, flag: str) -> str:
        return flag if flag in self.given else self.other_names.get(flag, flag)

    def get(self, flag: str) -> Any:
        """Return the value that the trainer will use; None for a flag that is absent and has no known default."""
        written = self.written(flag)
        value = self.given[written] if written in self.given else self.derived.get(flag, (None,))[0]
        return DEFAULTS.get(flag) if value is None else value

    def size(self, flag: str) -> int | None:
        return _size(self.get(flag))

    def where(self, flag: str) -> str:
        """Return the place of the setting, or of the top-level field that the flag follows from."""
        derived = flag in self.derived and flag not in self.given
        return self.recipe.where(self.derived[flag][1] if derived else f"settings.{self.written(flag)}")

    def columns(self, split: str) -> tuple[str, str | None]:
        prefix = "eval-" if split == "val" else ""
        prompt, label = (self.get(f"{prefix}{key}") or self.get(key) for key in ("input-key", "label-key"))
        return str(prompt), None if label is None else str(label)

    @property
    def bridge(self) -> bool:
        """Tell whether Megatron-Bridge reads and writes Hugging Face weights for the trainer."""
        return bool(self.get("megatron-to-hf-mode") == "bridge")

    @property
    def evaluates_only(self) -> bool:
        """Tell whether the run takes no training step. With eval-interval it evaluates once."""
        return bool(self.get("num-rollout") == 0)

    @property
    def generates(self) -> bool:
        """Tell whether an engine samples. In SFT none does."""
        return not any(map(self.get, _WITHOUT_ENGINES))

    @property
    def needs_reference(self) -> bool:
        return bool(self.get("use-kl-loss") or self.get("kl-coef"))


def _size(value: Any) -> int | None:
    return value if type(value) is int and 0 < value < MAX_SIZE else None


def _group(given: Mapping[str, Any], role: str, nodes: int, per_node: int) -> int:
    return (_size(given.get(f"{role}-num-nodes")) or nodes) * (
        _size(given.get(f"{role}-num-gpus-per-node")) or per_node
    )


def _topology(recipe: Recipe, given: Mapping[str, Any]) -> tuple[dict[str, int], Pools]:
    # Training gets the devices that rollout leaves, unless settings say otherwise.
    colocate = given.get("colocate") is True
    engines_here = not any(map(given.get, _WITHOUT_ENGINES))
    engines_here &= not (recipe.trainer == "vime" and given.get("rollout-external"))
    rollout = _size(given.get("rollout-num-gpus")) or 0 if engines_here and not colocate else 0
    has_critic = recipe.trainer == "slime" and given.get("advantage-estimator") == "ppo"
    rest = max(recipe.nodes * recipe.devices - rollout, 0)
    if has_critic:
        sized = _size(given.get("critic-num-gpus-per-node"))
        rest = max(rest - _group(given, "critic", 1, 0), 0) if sized else rest // 2
    # The trainer places nodes x per-node devices in one row across the cluster, so only the product must be exact.
    per_node = rest if rest <= recipe.devices else math.gcd(rest, recipe.devices)
    if nodes := _size(given.get("actor-num-nodes")):
        per_node = min(rest // nodes, recipe.devices)
    if chosen := _size(given.get("actor-num-gpus-per-node")):
        per_node, rest = chosen, min(rest, chosen * recipe.nodes)
    nodes = nodes or max(rest // max(per_node, 1), 1)
    critic = _group(given, "critic", nodes, per_node) if has_critic else 0
    actor = nodes * per_node
    flags = {"actor-num-nodes": nodes, "actor-num-gpus-per-node": per_node, "num-gpus-per-node": recipe.devices}
    return flags, Pools(actor, actor + critic if colocate and engines_here else rollout, critic, colocate)


def _device_flags(recipe: Recipe, given: Mapping[str, Any]) -> dict[str, Any]:
    if not recipe.accelerator.is_ascend:
        return {}
    # MindSpeed attends through its own flash operator, and has no kernel for the fused accumulation.
    flags: dict[str, Any] = {"use-flash-attn": True, "no-gradient-accumulation-fusion": True}
    if given.get("deterministic-mode"):  # Megatron refuses the two together
        del flags["use-flash-attn"]
    # On an NPU that mode is vime's own default.
    return flags | ({"sglang-device": "npu"} if recipe.trainer == "slime" else {"megatron-to-hf-mode": "bridge"})


def read_settings(recipe: Recipe, root: Path | None = None) -> Settings:
    return settings_with(recipe, model_config(recipe.model, root))


def settings_with(recipe: Recipe, config: Mapping[str, Any] | None) -> Settings:
    # Tolerates settings of the wrong type, so that `check` can report them with everything else.
    given = given_flags(recipe)
    topology, pools = _topology(recipe, given)
    megatron = given.get("train-backend") != "fsdp"
    sources: dict[str, Mapping[str, Any]] = {
        "hardware.devices": topology,
        "hardware.chip": _device_flags(recipe, given) if megatron else {},
        "model": model_flags(config, recipe.accelerator) if config and megatron else {},
        "stack.trainer": {"router-prometheus-host": "127.0.0.1"},  # the router would serve metrics to any host
    }
    if recipe.trainer == "slime" and given.get(REPLAY):  # sglang-router drops the request for the experts
        sources[f"settings.{REPLAY}"] = {"use-slime-router": True}
    derived = {flag: (value, key) for key, flags in sources.items() for flag, value in flags.items()}
    aliases = recipe.aliases
    return Settings(recipe, config, given, derived, pools, {aliases.newest(flag): flag for flag in given})
