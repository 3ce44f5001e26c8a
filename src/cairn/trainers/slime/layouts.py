"""The flags of slime and vime that `fit` may change."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cairn.checks.context import CheckContext, Phase
from cairn.inputs.shape import Shape
from cairn.trainers.layouts import (
    Changes,
    Engines,
    LayoutSpace,
    Offload,
    OffloadLevel,
    Passes,
    Split,
    count_passes,
    engine_sizes,
    megatron_splits,
    samples_within,
    token_budgets,
)
from cairn.trainers.slime.rules.batch import longest_sample
from cairn.trainers.slime.rules.context import RuleContext
from cairn.trainers.slime.rules.devices import PER_ENGINE, check_parallelism, check_pools, engine_tp
from cairn.trainers.slime.rules.flags import check_flags
from cairn.trainers.slime.rules.memory import check_memory, engine_share
from cairn.trainers.slime.settings import UNEVEN_STAGES, VIRTUAL_STAGES, Pools, read_settings

_ROLLOUT, _BUDGET, _ON_CPU = "rollout-num-gpus", "max-tokens-per-gpu", "optimizer-cpu-offload"
_ACTOR = ("actor-num-nodes", "actor-num-gpus-per-node")
_FULL_RECOMPUTATION = {"recompute-granularity": "full", "recompute-method": "uniform", "recompute-num-layers": 1}
_ENGINE_EXPERTS = "sglang-expert-parallel-size"


class _Layouts(LayoutSpace):
    def __init__(self, context: RuleContext, shape: Shape, longest: int) -> None:
        super().__init__(context.check, shape)
        self.context, self.settings, self.longest = context, context.settings, longest
        self.samples = math.prod(self.settings.size(f) or 1 for f in ("rollout-batch-size", "n-samples-per-prompt"))
        self._placed = [(shared, read_settings(self.changed(shared).recipe).pools) for shared in self._sharings()]

    def _pools_of(self, split: Split) -> Pools:
        return next(pools for shared, pools in reversed(self._placed) if shared.items() <= split.changes.items())

    def lookup(self, changes: Changes, key: str) -> tuple[str, Any]:
        return self.settings.written(key), self.settings.get(key)  # no default follows a flag that a layout sets

    def estimate(self, changes: Changes) -> Sequence[Phase]:
        check = self.changed(changes)
        context = RuleContext(check, replace(read_settings(check.recipe), config=self.settings.config))
        if check_pools(context) and (layout := check_parallelism(context)) and layout.dp:
            check_memory(context, layout)
        return check.memory

    def _sharings(self) -> list[Changes]:
        """List how to share the devices between training and rollout: as the recipe does, or in quarters."""
        recipe, pools = self.check.recipe, self.settings.pools
        derived = {flag: None for flag in _ACTOR if flag in self.settings.given}
        if pools.colocate or not pools.rollout:
            return [{}, derived] if derived else [{}]
        total = recipe.nodes * recipe.devices
        counts = {total * quarters // 4 for quarters in (1, 2, 3)} - {0, *([] if derived else [pools.rollout])}
        return [{}, *({**derived, _ROLLOUT: count} for count in sorted(counts))]

    def splits(self) -> Sequence[Split]:
        found, own = [], self.settings.size("context-parallel-size") or 1
        for shared, pools in self._placed:
            if not (devices := pools.actor):
                continue
            for split in megatron_splits(self.shape, devices, math.gcd(devices, self.check.recipe.devices), own):
                label = f"{devices} devices train with {split.label}"
                found.append(
                    replace(split, label=label, changes={**shared, **self._sizes(split)}, moves_devices=bool(shared))
                )
        return found

    def _sizes(self, split: Split) -> Changes:
        changes: dict[str, Any] = {
            "tensor-model-parallel-size": split.tensor,
            "pipeline-model-parallel-size": split.pipeline,
            "context-parallel-size": split.sequence,
            "expert-model-parallel-size": split.expert,
            **dict.fromkeys(flag for flag in (*UNEVEN_STAGES, *VIRTUAL_STAGES) if self.context.has(flag)),
        }
        changes |= {"sequence-parallel": True} if split.tensor > 1 else {}
        changes |= {"decoder-last-pipeline-num-layers": split.last_stage} if split.last_stage else {}
        if self.shape.experts or self.context.has("expert-tensor-parallel-size"):
            changes["expert-tensor-parallel-size"] = 1
        return changes

    def offloads(self) -> Sequence[Offload]:
        # A colocated trainer always offloads between phases.
        has, aware = self.context.has, "use-precision-aware-optimizer"
        least = OffloadLevel.BETWEEN_PHASES if self.settings.pools.colocate else OffloadLevel.NONE
        off = dict.fromkeys((_ON_CPU, aware, "overlap-cpu-optimizer-d2h-h2d"), False) if has(_ON_CPU) else {}
        whole = {"optimizer-offload-fraction": 1.0} if "optimizer-offload-fraction" in self.settings.given else {}
        on_device, on_cpu = (
            Offload(off, least),
            Offload({_ON_CPU: True, aware: True, **whole}, OffloadLevel.OPTIMIZER_ON_CPU),
        )
        # Moving an optimizer with types of its own would change its precision.
        if any(map(has, ("main-grads-dtype", "main-params-dtype", "exp-avg-dtype", "exp-avg-sq-dtype"))):
            return [on_cpu if has(_ON_CPU) else on_device]
        return [on_device, on_cpu]

    def updates(self, split: Split) -> Sequence[Passes]:
        settings, sample = self.settings, math.ceil(self.longest / split.sequence)
        update = settings.size("global-batch-size") or self.samples // (settings.size("num-steps-per-rollout") or 1)
        share = update * split.replica // self._pools_of(split).actor
        if self.context.has("use-dynamic-batch-size"):
            sized = [({_BUDGET: tokens}, tokens) for tokens in token_budgets(settings.size(_BUDGET) or 1, sample)]
        else:
            budgets = token_budgets((settings.size("micro-batch-size") or 1) * sample, sample)
            sizes = dict.fromkeys(samples_within(tokens, sample, share) for tokens in budgets)
            sized = [({"micro-batch-size": size}, size * sample) for size in sizes]
        off = dict.fromkeys(_FULL_RECOMPUTATION) if settings.get("recompute-granularity") == "full" else {}
        ways: dict[bool, Changes] = {False: off, True: _FULL_RECOMPUTATION}
        return [
            Passes({**size, **ways[is_on]}, tokens, count_passes(share, sample, tokens), is_on)
            for size, tokens in sized
            for is_on in ways
        ]

    def forward_passes(self, split: Split) -> Sequence[Changes]:
        return [{}, {f"log-probs-{_BUDGET}": None}]  # it then follows the update's

    def engines(self, split: Split) -> Sequence[Engines]:
        context, devices = self.context, self._pools_of(split).rollout
        if not devices:
            return ()
        # Data-parallel ranks and pipeline stages inside an engine stay as they are.
        own_tp = engine_tp(context)
        parts = (self.settings.size(PER_ENGINE) or 1) // own_tp.value if own_tp else 1
        has_ep = self.shape.experts and context.has(_ENGINE_EXPERTS)
        sizes = {
            tp: {PER_ENGINE: tp * parts, **({_ENGINE_EXPERTS: tp * parts} if has_ep else {})}
            for tp in engine_sizes(self.shape, devices, self.check.recipe.devices)
            if devices % (tp * parts) == 0
        }
        share = engine_share(context)
        most = self.settings.size("vllm-max-num-seqs") or self.settings.size("sglang-max-running-requests") or math.inf
        return [
            Engines(
                "rollout",
                devices,
                self.check.recipe.devices,
                parts,
                sizes,
                share.name,
                share.value,
                self.samples,
                self.longest,
                most,
            )
        ]


def layout_space(check: CheckContext) -> LayoutSpace | None:
    if not (shape := check.shape()):
        return None
    context = RuleContext(check, read_settings(check.recipe, check.root))
    check_flags(context)
    if context.faulty or context.settings.get("train-backend") == "fsdp" or not (longest := longest_sample(context)):
        return None
    return _Layouts(context, shape, longest)
