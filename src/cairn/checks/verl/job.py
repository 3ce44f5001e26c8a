"""A verl recipe as its rules see it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from cairn.checks.inspection import Inspection, Knob
from cairn.checks.megatron import Layout
from cairn.trainers.verl.release import fits_pattern, knowledge
from cairn.trainers.verl.settings import ACTOR, MODEL, REF, Settings

LARGEST_SIZE = 10**12


class Unknown(Exception):
    """A rule needs a value that another rule has already found at fault, so it has nothing to add."""


class Job(Settings):
    def __init__(self, inspection: Inspection) -> None:
        super().__init__(inspection.recipe, inspection.stack)
        self.inspection = inspection
        self.error, self.warning, self.report = inspection.error, inspection.warning, inspection.report
        self.faulty: set[str] = set()  # keys as written
        self.verl = f"verl {self.release.version}"
        inspection.config_changes = self.below(MODEL + "override_config.")

    def below(self, section: str) -> dict[str, Any]:
        """What the recipe puts in a free-form mapping."""
        return {key.removeprefix(section): given.value for key, given in self.given.items() if key.startswith(section)}

    def entries(self, part: str, key: str) -> list[Mapping[str, Any]]:
        """What a part of keys.yaml says of this key."""
        name = self.newest_name(key)
        about = [entry for entry in knowledge()[part] if any(fits_pattern(name, pattern) for pattern in entry["keys"])]
        return [entry for entry in about if self.applies(entry)]

    def knob(self, key: str) -> Knob:
        given = self.origin(key)
        if given and given.written in self.faulty:
            raise Unknown
        return Knob(self[key], given.written if given else self.name(key), given.where if given else "")

    def on(self, key: str) -> bool:
        return bool(self.knob(key).value)

    def size(self, key: str, *, optional: bool = False) -> Knob:
        """A positive whole number."""
        knob = self.knob(key)
        if (type(knob.value) is int and 0 < knob.value <= LARGEST_SIZE) or (optional and knob.value is None):
            return knob
        raise Unknown

    def number(self, key: str) -> Knob:
        knob = self.knob(key)
        if type(knob.value) in (int, float) and math.isfinite(knob.value):
            return knob
        raise Unknown

    def blame(self, *subjects: Knob | str) -> str:
        """The place to report a fault of these knobs or keys at."""
        return self.inspection.blame(*(self.knob(one) if isinstance(one, str) else one for one in subjects))

    @property
    def fsdp(self) -> bool:
        return self.release.engine == "dp"

    @property
    def pads_batches(self) -> bool:
        """verl's v1 trainer pads a batch that does not divide."""
        return bool(self["trainer.use_v1"])

    @property
    def loads_user_code(self) -> bool:
        """Such code may register further estimators, losses and engines."""
        own_manager = self["reward.reward_manager.source"] == "importlib"
        return bool(self[MODEL + "external_lib"] or own_manager or "VERL_USE_EXTERNAL_MODULES" in self.recipe.env)

    @property
    def roles(self) -> list[str]:
        """The sections of the models that the training devices hold."""
        return [ACTOR, *[REF] * self.uses_reference, *["critic."] * self.uses_critic]

    @property
    def hardware(self) -> list[Knob]:
        names = ("hardware.devices", "hardware.nodes")
        return [Knob(None, name, self.recipe.origins.get(name, "")) for name in names]

    @property
    def world(self) -> Knob:
        """The devices that train."""
        nodes, devices = self.size("trainer.nnodes"), self.size("trainer.n_gpus_per_node")
        pools = [self.knob(pool.section + "n_gpus_per_node") for pool in self.side_pools]
        if "pools" in self.faulty:
            raise Unknown
        return Knob(nodes.value * devices.value, "training devices", self.blame(devices, nodes, *self.hardware, *pools))

    @property
    def longest(self) -> Knob:
        prompt, response = self.size("data.max_prompt_length"), self.size("data.max_response_length")
        name = f"{prompt.value} prompt + {response.value} response = {prompt.value + response.value} tokens"
        return Knob(prompt.value + response.value, name, self.blame(response, prompt))

    def fsdp_section(self, role: str) -> str:
        return "critic.fsdp." if role == "critic." else f"{role}fsdp_config."

    def sequence_split(self, role: str = ACTOR) -> Knob:
        """Over how many devices one sequence is spread: Ulysses or context parallelism."""
        if self.megatron:
            return self.size(f"{role}megatron.context_parallel_size")
        if not self.fsdp:
            raise Unknown
        outer = self.size(f"{role}ulysses_sequence_parallel_size")
        inner = self.size(self.fsdp_section(role) + "ulysses_sequence_parallel_size")
        return outer if outer.value > 1 or inner.value == 1 or self.legacy_workers else inner

    def layout(self, role: str = ACTOR) -> Layout:
        section = f"{role}megatron."
        uneven = ("_pipeline_stage", "pipeline_model_parallel_layout", "_in_pipeline_split", "num_layer_list")
        return Layout(
            devices=self.world,
            tp=self.size(section + "tensor_model_parallel_size"),
            pp=self.size(section + "pipeline_model_parallel_size"),
            cp=self.size(section + "context_parallel_size"),
            ep=self.size(section + "expert_model_parallel_size"),
            etp=self.size(section + "expert_tensor_parallel_size", optional=True),
            virtual_stages=self.size(section + "virtual_pipeline_model_parallel_size", optional=True),
            sequence_parallel=self.knob(section + "sequence_parallel"),
            uneven_stages=any(key.endswith(uneven) and given.value for key, given in self.given.items()),
        )

    def data_parallel(self, role: str = ACTOR) -> Knob:
        world = self.world
        if self.megatron:
            layout = self.layout(role)
            parts = [layout.tp, layout.pp, layout.cp]
        else:
            parts = [self.sequence_split(role)]
        ranks, rest = divmod(world.value, math.prod(part.value for part in parts))
        if rest:
            raise Unknown
        return Knob(ranks, f"{ranks} data-parallel rank{'s' * (ranks > 1)}", self.blame(world, *parts))
