"""The settings of verl that `fit` may change."""

from __future__ import annotations

import functools
import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from cairn.checks.context import CheckContext, Phase, divisors
from cairn.checks.inference import splits_heads
from cairn.findings import counted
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
    sequence_parts,
    token_budgets,
)
from cairn.trainers.verl.rules import memory
from cairn.trainers.verl.rules.context import UNEVEN_STAGES, RuleContext, Unknown
from cairn.trainers.verl.rules.memory import OPTIMIZER, backend_section, shares_devices
from cairn.trainers.verl.rules.passes import (
    TRANSFORMER,
    chunking_key,
    longest_sample,
    pass_size,
    recomputes,
    samples_at_once,
    update_has_entropy,
)
from cairn.trainers.verl.rules.rollout import weight_bytes
from cairn.trainers.verl.settings import ACTOR, BUCKET, CRITIC, MODEL, REF, ROLLOUT, TEACHER, TEACHERS, Settings

_FULL_RECOMPUTATION = {"recompute_granularity": "full", "recompute_method": "uniform", "recompute_num_layers": 1}


class _Remembering(RuleContext):
    """Looks each size up once. No rule runs on it, so none becomes faulty meanwhile."""

    def __init__(self, check: CheckContext) -> None:
        super().__init__(check)
        for lookup in ("setting", "layout", "data_parallel"):
            setattr(self, lookup, functools.cache(getattr(self, lookup)))


class _Layouts(LayoutSpace):
    """What FSDP and Megatron have in common. The critic and the reference model are placed as the actor is."""

    def __init__(self, context: RuleContext, shape: Shape) -> None:
        super().__init__(context.check, shape)
        self.context, self.longest = context, longest_sample(context)
        self.devices, self.per_node = context.training_pool.size, context.training_pool.devices
        self.roles = [ACTOR] if context.is_sft else context.roles
        self.trained = [role for role in self.roles if role != REF]
        self.samples = {section: samples_at_once(context, section) for section in (*self.roles, ROLLOUT)}
        self.sizing = {section: pass_size(context, section) for section in self.samples}
        self._served = list(self._engines())

    def changed(self, changes: Changes) -> CheckContext:
        return super().changed({self.context.name(key): value for key, value in changes.items()})

    def lookup(self, changes: Changes, key: str) -> tuple[str, Any]:
        settings = Settings(self.changed(changes).recipe, self.check.stack) if changes else self.context
        return settings.name(key), settings[key]

    def estimate(self, changes: Changes) -> Sequence[Phase]:
        try:
            return [phase for phase in memory.phases(_Remembering(self.changed(changes)), self.shape) if phase]
        except Unknown:
            return ()

    def fixed(self) -> Changes:
        context, changes = self.context, dict[str, Any]()
        if context.fsdp and update_has_entropy(context) and (chunking := chunking_key(context)):
            changes[chunking] = True
        if context.is_sft:
            return changes
        # Unset, an engine wants room for a sequence as long as the model's position limit.
        if context[ROLLOUT + "max_model_len"] is None and context.release.since("0.7.1"):
            changes[ROLLOUT + "max_model_len"] = min(self.longest, self.shape.positions or self.longest)
        embedding = self.shape.embedding * weight_bytes(context) / 2**20
        if context.release.since("0.7.1") and context.count(BUCKET) < embedding:
            changes[BUCKET] = math.ceil(embedding / 1024) * 1024
        shared = [section for name, (section, _) in memory.engines(context).items() if shares_devices(context, name)]
        return changes | {section + "free_cache_engine": True for section in shared}

    def _between_phases(self, is_on: bool) -> dict[str, Any]:
        # Nothing waits in SFT.
        switches = ("param_offload", "optimizer_offload") * (not self.context.is_sft)
        return {backend_section(self.context, role) + switch: is_on for role in self.trained for switch in switches}

    @abstractmethod
    def _recomputation(self, role: str, is_on: bool) -> Changes: ...

    def _own_tokens(self, section: str, split: Split) -> int:
        key, is_dynamic = self.sizing[section]
        return self.context.count(key) * (1 if is_dynamic else self._sample(split))

    def _sample(self, split: Split) -> int:
        return math.ceil(self.longest / split.sequence)

    def _share(self, section: str, split: Split) -> int:
        return self.samples[section] * split.replica // self.devices

    def _sized(self, section: str, split: Split, tokens: int) -> tuple[Changes, int]:
        """Size a section's passes for `tokens`, in the recipe's own kind of batching."""
        (key, is_dynamic), sample = self.sizing[section], self._sample(split)
        if is_dynamic:
            return {key: max(tokens, sample)}, max(tokens, sample)
        size = samples_within(tokens, sample, self._share(section, split))
        unset = {} if self.context.is_sft else {key.removesuffix("_per_gpu"): None}
        return {key: size, **unset}, size * sample

    def updates(self, split: Split) -> Sequence[Passes]:
        if self.context.evaluates_only:
            return [Passes({}, self._own_tokens(ACTOR, split), 1, recomputes(self.context, ACTOR))]
        found = []
        for budget in token_budgets(self._own_tokens(ACTOR, split), self._sample(split)):
            for recompute in (False, True):
                sized = [self._sized(role, split, budget) for role in self.trained]
                parts = [*(part for part, _ in sized), *(self._recomputation(role, recompute) for role in self.trained)]
                tokens = sized[0][1]
                count = count_passes(self._share(ACTOR, split), self._sample(split), tokens)
                found.append(Passes({k: v for part in parts for k, v in part.items()}, tokens, count, recompute))
        return found

    def forward_passes(self, split: Split) -> Sequence[Changes]:
        if self.context.is_sft:
            return [{}]
        own = {section: self._own_tokens(section, split) for section in (ROLLOUT, REF) if section in self.sizing}

        def within(budget: int) -> dict[str, Any]:
            parts = (self._sized(section, split, min(budget, tokens))[0] for section, tokens in own.items())
            return {key: value for part in parts for key, value in part.items()}

        budgets = token_budgets(max(own.values()), self._sample(split))
        chunked = {key: True} if (key := chunking_key(self.context)) else {}
        return [within(budgets[0]), *(within(budget) | chunked for budget in budgets)]

    def engines(self, split: Split) -> Sequence[Engines]:
        return self._served

    def _engines(self) -> Iterator[Engines]:
        context = self.context
        pools = {pool.name: pool for pool in context.side_pools}
        for name, (section, role) in memory.engines(context).items():
            # Several teachers have to fill their pool exactly, so their sizes stay.
            if (section.startswith(TEACHERS) and not section.startswith(TEACHER)) or not (
                shape := self.check.shape(role)
            ):
                continue
            pool = pools.get(name, context.training_pool)
            dp = context.count(section + "data_parallel_size")
            has_ep = shape.experts and context.count(section + "expert_parallel_size") > 1
            devices = math.gcd(pool.size, self.devices) if shares_devices(context, name) else pool.size
            sizes = {
                tp: {
                    section + "tensor_model_parallel_size": tp,
                    section + "expert_parallel_size": tp * dp if has_ep else 1,
                }
                for tp in engine_sizes(shape, devices, pool.devices)
                if devices % (tp * dp) == 0
            }
            share, most = section + "gpu_memory_utilization", context.count(section + "max_num_seqs", 2**31)
            yield Engines(
                name,
                pool.size,
                pool.devices,
                dp,
                sizes,
                share,
                context[share],
                self.samples[ROLLOUT],
                self.longest,
                most,
            )


class _Fsdp(_Layouts):
    def splits(self) -> Sequence[Split]:
        context, found = self.context, []
        own = context.count(ACTOR + "ulysses_sequence_parallel_size")
        parts = sequence_parts(self.shape, self.devices, own) if context[MODEL + "use_remove_padding"] else [1]
        nodes = divisors(self.devices // self.per_node)
        for size in (size for size in parts if splits_heads(self.shape, size)):
            for shards in (self.per_node * count for count in nodes):
                changes: dict[str, Any] = {}
                for role in self.roles:
                    changes |= dict.fromkeys(self._ulysses_keys(role), size)
                    key = context.fsdp_section(role) + "fsdp_size"
                    now = context.count(key, self.devices)
                    if role in self.trained and min(now, self.devices) != shards:
                        changes[key] = shards if shards < self.devices else -1
                label = f"FSDP over {counted(shards, 'device')}" + (f", Ulysses {size}" if size > 1 else "")
                found.append(Split(label, changes, sequence=size, crosses_nodes=max(shards, size) > self.per_node))
        return found

    def _ulysses_keys(self, role: str) -> list[str]:
        # The size has an old and a new place, and the old one wins where it is above 1.
        name, context = "ulysses_sequence_parallel_size", self.context
        old, new = role + name, context.fsdp_section(role) + name
        return [old, *([new] if context.origin(new) else [])]

    def offloads(self) -> Sequence[Offload]:
        context = self.context
        policies = [
            backend_section(context, r) + "offload_policy" for r in self.trained if context[r + "strategy"] == "fsdp2"
        ]
        levels = [OffloadLevel.NONE, *[OffloadLevel.BETWEEN_PHASES] * (not context.is_sft)]
        found = [Offload(self._between_phases(bool(level)) | dict.fromkeys(policies, False), level) for level in levels]
        on_cpu = Offload({**found[-1].changes, **dict.fromkeys(policies, True)}, OffloadLevel.OPTIMIZER_ON_CPU)
        return [*found, on_cpu] if policies else found

    def _recomputation(self, role: str, is_on: bool) -> Changes:
        return {("critic.model." if role == CRITIC else MODEL) + "enable_gradient_checkpointing": is_on}


class _Megatron(_Layouts):
    def splits(self) -> Sequence[Split]:
        own = self.context.count(ACTOR + "megatron.context_parallel_size")
        found = megatron_splits(self.shape, self.devices, self.per_node, own, lora=self.context.has_lora())
        return [replace(split, changes=self._sizes(split)) for split in found]

    def _sizes(self, split: Split) -> Changes:
        context, changes = self.context, dict[str, Any]()
        for role in self.roles:
            sizes: dict[str, Any] = {
                "tensor_model_parallel_size": split.tensor,
                "pipeline_model_parallel_size": split.pipeline,
                "context_parallel_size": split.sequence,
                "expert_model_parallel_size": split.expert,
                "virtual_pipeline_model_parallel_size": None,
            }
            sizes |= {"sequence_parallel": True} if split.tensor > 1 else {}
            if self.shape.experts or context[role + "megatron.expert_tensor_parallel_size"]:
                sizes["expert_tensor_parallel_size"] = 1
            changes |= {f"{role}megatron.{name}": size for name, size in sizes.items()}
            given = context.below(role + TRANSFORMER)
            passed_on: dict[str, Any] = {name: None for name in given if name.endswith(UNEVEN_STAGES)}
            # The reference model takes the actor's options, unless it has its own.
            if split.last_stage and (role != REF or given):
                passed_on["num_layers_in_last_pipeline_stage"] = split.last_stage
            # The old workers do not tell MindSpeed of context parallelism.
            is_untold = context.legacy_workers and context.recipe.accelerator.is_ascend and split.sequence > 1
            if "context_parallel_size" in given or (is_untold and role != REF):
                passed_on["context_parallel_size"] = split.sequence
            changes |= {role + TRANSFORMER + name: value for name, value in passed_on.items()}
        return changes

    def _between_phases(self, is_on: bool) -> dict[str, Any]:
        changes = super()._between_phases(is_on)
        if changes and not self.context.release.since("0.9.1"):
            changes |= {f"{role}megatron.grad_offload": is_on for role in self.trained}
        return changes | ({REF + "megatron.param_offload": is_on} if REF in self.roles else {})

    def _optimizer(self, *, on_cpu: bool) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        for options in (role + OPTIMIZER for role in self.trained):
            # The precision-aware optimizer is needed for the offload, and without it needs Transformer Engine's Adam.
            if on_cpu or self.context[options + "optimizer_cpu_offload"]:
                changes |= {
                    options + name: on_cpu for name in ("optimizer_cpu_offload", "use_precision_aware_optimizer")
                }
            changes |= {options + "optimizer_offload_fraction": 1} if on_cpu else {}
        return changes

    def offloads(self) -> Sequence[Offload]:
        context, on_device = self.context, self._optimizer(on_cpu=False)
        levels = [OffloadLevel.NONE, *[OffloadLevel.BETWEEN_PHASES] * (not context.is_sft)]
        found = [Offload(self._between_phases(bool(level)) | on_device, level) for level in levels]
        on_cpu = Offload(self._between_phases(True) | self._optimizer(on_cpu=True), OffloadLevel.OPTIMIZER_ON_CPU)
        # Moving an optimizer with types of its own would change its precision.
        if any(".optim." in f".{key}" and key.endswith("_dtype") for key in context.given):
            return [on_cpu] if on_device else found
        return [*found, on_cpu]

    def _recomputation(self, role: str, is_on: bool) -> Changes:
        if not is_on and not recomputes(self.context, role):
            return {}  # selective recomputation stays
        return {role + TRANSFORMER + name: value if is_on else None for name, value in _FULL_RECOMPUTATION.items()}


def layout_space(check: CheckContext) -> LayoutSpace | None:
    context = RuleContext(check)
    are_known = all(map(check.shape, check.recipe.all_models))
    pool = context.training_pool
    is_placed = pool.nodes <= check.recipe.nodes and pool.devices <= check.recipe.devices
    try:
        if (shape := check.shape()) and are_known and is_placed and (context.fsdp or context.megatron):
            return (_Fsdp if context.fsdp else _Megatron)(context, shape)
    except Unknown:
        pass
    return None
