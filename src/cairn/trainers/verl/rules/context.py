from __future__ import annotations

import contextlib
import math
from collections.abc import Mapping
from typing import Any

from cairn.checks.context import CheckContext, Setting
from cairn.checks.megatron import Layout
from cairn.findings import counted
from cairn.trainers.verl.release import entries_about
from cairn.trainers.verl.settings import ACTOR, MODEL, REF, ROLLOUT, Settings

LARGEST_SIZE = 10**12
UNEVEN_STAGES = ("_pipeline_stage", "pipeline_model_parallel_layout", "_in_pipeline_split", "num_layer_list")


class Unknown(Exception):
    """A rule needs a value that another rule has already found invalid, so it has nothing to add."""


class RuleContext(Settings):
    def __init__(self, check: CheckContext) -> None:
        super().__init__(check.recipe, check.stack)
        self.check = check
        self.error, self.warning, self.report = check.error, check.warning, check.report
        self.faulty: set[str] = set()  # keys as written
        self.verl = f"verl {self.release.version}"
        check.config_changes = self.below(MODEL + "override_config.")

    def entries(self, part: str, key: str) -> list[Mapping[str, Any]]:
        return [entry for entry in entries_about(part, self.newest_name(key)) if self.applies(entry)]

    def setting(self, key: str) -> Setting:
        given = self.origin(key)
        if given and given.written in self.faulty:
            raise Unknown
        return Setting(self[key], given.written if given else self.name(key), given.where if given else "")

    def fact(self, name: str) -> Setting:
        """Answer a condition of a known defect."""
        given = self.origin(name)
        with contextlib.suppress(Unknown):
            return Setting(self._fact(name), name, given.where if given else "")
        return Setting(None, name)

    def _fact(self, name: str) -> object:
        if name == "backend":
            return "fsdp" if self.fsdp else self.release.backend
        if name == "entry":
            return self.program
        if name == "workers":
            return "legacy" if self.legacy_workers and not self.is_sft else "new"
        if name == "data_parallel":
            return self.data_parallel().value
        if name == "rollout.has_own_devices":
            return bool(self.rollout_pool)
        if name == "rollout.ranks_per_node":
            room = (self.rollout_pool or self.training_pool).devices // self.count(
                ROLLOUT + "tensor_model_parallel_size"
            )
            return min(room, self.count(ROLLOUT + "data_parallel_size"))
        return self[name]

    def on(self, key: str) -> bool:
        return bool(self.setting(key).value)

    def size(self, key: str, *, optional: bool = False) -> Setting:
        setting = self.setting(key)
        if (type(setting.value) is int and 0 < setting.value <= LARGEST_SIZE) or (optional and setting.value is None):
            return setting
        raise Unknown

    def number(self, key: str) -> Setting:
        setting = self.setting(key)
        if type(setting.value) in (int, float) and math.isfinite(setting.value):
            return setting
        raise Unknown

    def blame(self, *subjects: Setting | str) -> str:
        return self.check.blame(*(self.setting(one) if isinstance(one, str) else one for one in subjects))

    @property
    def fsdp(self) -> bool:
        return self.release.backend == "dp"

    @property
    def pads_batches(self) -> bool:
        # verl's v1 trainer pads a batch that does not divide.
        return self.uses_v1

    @property
    def rollout_devices(self) -> Setting:
        if not (pool := self.rollout_pool):
            return self.world
        nodes, devices = self.size(pool.section + "nnodes"), self.size(pool.section + "n_gpus_per_node")
        return Setting(nodes.value * devices.value, "rollout devices", self.blame(devices, nodes))

    @property
    def is_changed(self) -> bool:
        """Tell whether the user's own main module or a patch may read what the release does not."""
        return bool(self.main_file) or "verl" in self.recipe.patches

    @property
    def loads_user_code(self) -> bool:
        # Such code may register further estimators, losses and engines.
        own_manager = self["reward.reward_manager.source"] == "importlib"
        named = self[MODEL + "external_lib"] or "VERL_USE_EXTERNAL_MODULES" in self.recipe.env
        return bool(named or own_manager or self.is_changed)

    @property
    def roles(self) -> list[str]:
        return [ACTOR, *([REF] if self.uses_reference else []), *(["critic."] if self.uses_critic else [])]

    @property
    def hardware(self) -> list[Setting]:
        names = ("hardware.devices", "hardware.nodes")
        return [Setting(None, name, self.recipe.origins.get(name, "")) for name in names]

    @property
    def world(self) -> Setting:
        nodes, devices = self.size("trainer.nnodes"), self.size("trainer.n_gpus_per_node")
        pools = [self.setting(pool.section + "n_gpus_per_node") for pool in self.side_pools]
        if "pools" in self.faulty:
            raise Unknown
        return Setting(
            nodes.value * devices.value, "training devices", self.blame(devices, nodes, *self.hardware, *pools)
        )

    @property
    def longest(self) -> Setting:
        prompt, response = self.size("data.max_prompt_length"), self.size("data.max_response_length")
        name = f"{prompt.value} prompt + {response.value} response = {prompt.value + response.value} tokens"
        return Setting(prompt.value + response.value, name, self.blame(response, prompt))

    def fsdp_section(self, role: str) -> str:
        return "critic.fsdp." if role == "critic." else f"{role}fsdp_config."

    def sequence_split(self, role: str = ACTOR) -> Setting:
        """Return over how many devices one sequence is spread: Ulysses or context parallelism."""
        if self.megatron:
            return self.size(f"{role}megatron.context_parallel_size")
        if not self.fsdp:
            raise Unknown
        outer = self.size(f"{role}ulysses_sequence_parallel_size")
        inner = self.size(self.fsdp_section(role) + "ulysses_sequence_parallel_size")
        return outer if outer.value > 1 or inner.value == 1 or self.legacy_workers else inner

    def layout(self, role: str = ACTOR) -> Layout:
        section = f"{role}megatron."
        return Layout(
            devices=self.world,
            tp=self.size(section + "tensor_model_parallel_size"),
            pp=self.size(section + "pipeline_model_parallel_size"),
            cp=self.size(section + "context_parallel_size"),
            ep=self.size(section + "expert_model_parallel_size"),
            etp=self.size(section + "expert_tensor_parallel_size", optional=True),
            virtual_stages=self.size(section + "virtual_pipeline_model_parallel_size", optional=True),
            sequence_parallel=self.setting(section + "sequence_parallel"),
            uneven_stages=any(key.endswith(UNEVEN_STAGES) and given.value for key, given in self.given.items()),
        )

    def data_parallel(self, role: str = ACTOR) -> Setting:
        world = self.world
        if self.megatron:
            layout = self.layout(role)
            parts = [layout.tp, layout.pp, layout.cp]
        else:
            parts = [self.sequence_split(role)]
        ranks, rest = divmod(world.value, math.prod(part.value for part in parts))
        if rest:
            raise Unknown
        return Setting(ranks, counted(ranks, "data-parallel rank"), self.blame(world, *parts))
