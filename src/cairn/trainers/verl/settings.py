from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from cairn.findings import CairnError, error
from cairn.recipe import Precedence, Recipe
from cairn.recipe.aliases import within
from cairn.stack import Stack
from cairn.trainers.verl.programs import FULLY_ASYNC, ONE_STEP_OFF, PPO, PROGRAMS, SFT, Config, config_of, main_file
from cairn.trainers.verl.release import Release, backends, knowledge, load_release
from cairn.versions import at_least

ACTOR = "actor_rollout_ref.actor."
MODEL = "actor_rollout_ref.model."
REF = "actor_rollout_ref.ref."
ROLLOUT = "actor_rollout_ref.rollout."
CRITIC = "critic."
TEACHERS = "distillation.teacher_models."
TEACHER = TEACHERS + "teacher_model."
REWARD_MODEL = "reward.reward_model."
BUCKET = ROLLOUT + "checkpoint_engine.update_weights_bucket_megabytes"
OVERLONG = "reward.reward_kwargs.overlong_buffer_cfg."
ALL_PROMPTS = "rollout.total_rollout_steps"  # of a fully asynchronous run
MAX_RESP_LEN = "reward.reward_kwargs.max_resp_len"
DATACLASS_SECTIONS = (ACTOR, MODEL, REF, ROLLOUT, CRITIC, "distillation.")

# The rules speak of PPO's keys. These are SFT's names for the same things; a name covers all keys below it.
_SFT_NAMES = {
    MODEL[:-1]: "model",
    ACTOR + "fsdp_config": "engine",
    ACTOR + "megatron": "engine",
    ACTOR + "optim": "optim",
    ACTOR + "checkpoint": "checkpoint",
    ACTOR + "profiler": "profiler",
    ACTOR + "strategy": "engine.strategy",
    ACTOR + "ulysses_sequence_parallel_size": "engine.ulysses_sequence_parallel_size",
    ACTOR + "use_dynamic_bsz": "data.use_dynamic_bsz",
    ACTOR + "ppo_max_token_len_per_gpu": "data.max_token_len_per_gpu",
    ACTOR + "ppo_micro_batch_size_per_gpu": "data.micro_batch_size_per_gpu",
    "trainer.max_actor_ckpt_to_keep": "trainer.max_ckpt_to_keep",
}
_REFERENCE = re.compile(r"\$\{(?:oc\.select:)?\s*([\w.]+)\s*(?:,\s*(.*))?\}")
_NAMES: dict[tuple[object, ...], dict[str, str]] = {}  # each release's name for a key, as far as looked up
_FALLBACKS: dict[str, Any] = {"true": True, "false": False, "null": None, "{}": {}}


@dataclass(frozen=True)
class Given:
    written: str  # the key as the recipe has it
    value: Any
    where: str
    precedence: Precedence


@dataclass(frozen=True)
class Pool:
    name: str
    section: str  # holds nnodes and n_gpus_per_node
    nodes: int
    devices: int  # per node

    @property
    def size(self) -> int:
        return self.nodes * self.devices


def as_first_teacher(key: str) -> str:
    # Further teachers take the keys of the one in verl's YAML.
    if key.startswith(TEACHERS) and "." in (rest := key.removeprefix(TEACHERS)):
        return TEACHER + rest.partition(".")[2]
    return key


def named_teachers(keys: Iterable[str]) -> list[str]:
    """List the teachers that these keys add to the one in verl's YAML, which verl then drops."""
    names = {key.removeprefix(TEACHERS).partition(".")[0] for key in keys if key.startswith(TEACHERS)}
    return sorted(names - {"teacher_model"})


class Settings:
    """Looks up the effective value of any key, under any release's name for it.

    A value comes from the recipe, else from what Cairn derives from it, else from the release.
    """

    def __init__(self, recipe: Recipe, stack: Stack) -> None:
        self.recipe = recipe
        self.main_file = main_file(recipe)  # of the user's own program
        self.own_config = config_of(self.main_file) if self.main_file else None
        own = self.own_config or Config(recipe.entry if recipe.entry in PROGRAMS else PPO)
        self.program, version = own.program, stack.trainer_version
        if not at_least(version, since := PROGRAMS[self.program].since):
            message = f"Cairn runs the entry {self.program} on verl {since} or later, and this stack has {version}."
            raise CairnError(error("entry-point", message, recipe.where("entry"), "Add --cann 8.x."))
        backend = recipe.settings.get("model_engine", own.backend)
        backend = backend if backend in backends(version, self.program) else "dp"
        self.release: Release = load_release(version, backend, self.program)
        self.release = self.release.extended(own.values) if own.values else self.release
        new_workers = recipe.settings.get("trainer.use_legacy_worker_impl") == "disable"
        self.legacy_workers = not (self.release.since("0.8.0") or new_workers)
        backend = self.release.backend
        self._renames = [entry for entry in knowledge()["renamed"] if entry.get("backend", backend) == backend]
        self._renames = [] if self.is_sft else self._renames
        self._renamed = tuple(entry[side] for entry in self._renames for side in ("old", "new"))
        self._names = _NAMES.setdefault((version, backend, self.program, self.legacy_workers), {})
        self._obsolete = {entry["key"]: entry for entry in reversed(knowledge()["obsolete"]) if self.applies(entry)}
        self.given: dict[str, Given] = {}  # by this release's name
        self.conflicts: list[tuple[Given, Given]] = []  # two names of one key, in one file, with different values
        self.dropped: list[tuple[Given, Mapping[str, Any]]] = []  # with its entry of `obsolete` in keys.yaml
        self.derived: dict[str, Any] = {}
        for written in sorted(recipe.settings, key=lambda key: recipe.precedence_of(f"settings.{key}")):
            self._take(written)
        self._derive()

    def _take(self, written: str) -> None:
        key, value = written if self.is_sft else self.name(written), self.recipe.settings[written]
        usual = self.newest_name(key) if self.is_sft else key
        if key == "model_engine" or (not self.recipe.accelerator.is_ascend and usual in knowledge()["ascend_only"]):
            return
        if type(value) in (int, float, bool) and self.release.kinds(key) - {"null"} == {"str"}:
            value = self.recipe.spellings.get(written, str(value))
        given = Given(
            written, value, self.recipe.where_setting(written), self.recipe.precedence_of(f"settings.{written}")
        )
        if entry := self._obsolete.get(usual):
            self.dropped.append((given, entry))
            return
        first = self.given.get(key)  # loading leaves two names of a key only where one file has both
        if first and first.value != value and first.precedence == given.precedence != Precedence.SOME_FILE:
            self.conflicts.append((first, given))
        self.given[key] = given

    def applies(self, entry: Mapping[str, Any]) -> bool:
        in_range = self.release.since(entry.get("since", "0")) and not self.release.since(entry.get("before", "99"))
        return in_range and entry.get("backend", self.release.backend) == self.release.backend

    def name(self, key: str) -> str:
        if key not in self._names:
            self._names[key] = self._find_name(key)
        return self._names[key]

    def _find_name(self, key: str) -> str:
        if self.is_sft:
            return next((own + key.removeprefix(usual) for usual, own in _SFT_NAMES.items() if within(key, usual)), key)
        if not key.startswith(self._renamed):
            return key
        for entry in self._renames:
            if within(key, entry["old"]) and self._renamed_yet(entry) and not entry.get("old_still_works"):
                key = entry["new"] + key.removeprefix(entry["old"])
        for entry in reversed(self._renames):
            if within(key, entry["new"]) and not self._renamed_yet(entry):
                key = entry["old"] + key.removeprefix(entry["new"])
        return key

    def newest_name(self, key: str) -> str:
        if self.is_sft:
            other = ACTOR + ("fsdp_config" if self.megatron else "megatron")
            names = ((usual, own) for usual, own in _SFT_NAMES.items() if usual != other and within(key, own))
            exact = ACTOR + "strategy" if key == "engine.strategy" else None
            return exact or next((usual + key.removeprefix(own) for usual, own in names), key)
        for entry in self._renames if key.startswith(self._renamed) else ():
            if within(key, entry["old"]) and not entry.get("old_still_works"):
                key = entry["new"] + key.removeprefix(entry["old"])
        return key

    def _renamed_yet(self, entry: Mapping[str, Any]) -> bool:
        return not self.legacy_workers if entry["since"] == "new-workers" else self.release.since(entry["since"])

    def __getitem__(self, key: str) -> Any:
        # None for a key that the release lacks, or that has no default.
        return self._value(self.name(key))

    def _value(self, key: str) -> Any:
        if key in self.given:
            return self.given[key].value
        if key in self.derived:
            return self.derived[key]
        default = self.release.defaults.get(as_first_teacher(key))
        if reference := self._reference(key):
            target, fallback = reference
            if target in self.given or self.release.has(target):
                return self._value(target)
            return int(fallback) if fallback.isdigit() else _FALLBACKS.get(fallback.lower(), fallback or None)
        return None if default == "???" or _REFERENCE.fullmatch(str(default)) else default

    def _reference(self, key: str) -> tuple[str, str] | None:
        """Return the key whose value a default follows, and the value to fall back on."""
        if not (match := _REFERENCE.fullmatch(str(self.release.defaults.get(key)))):
            return None
        return (key.rpartition(".")[0] if match[1].startswith(".") else "") + match[1], match[2] or ""

    def followers(self, key: str) -> list[str]:
        """Return the keys that the recipe leaves at a default which is this key's value."""
        following = [name for name in self.release.defaults if (self._reference(name) or ("",))[0] == key]
        return [name for name in following if name not in self.given]

    def origin(self, key: str) -> Given | None:
        """Return the recipe's entry that decides a key, also through a default that follows another key."""
        key = self.name(key)
        while key not in self.given and (reference := self._reference(key)):
            key = reference[0]
        return self.given.get(key)

    def count(self, key: str, otherwise: int = 1) -> int:
        """Return a positive whole number; `otherwise` stands in for anything else, which `check` reports."""
        value = self[key]
        return value if type(value) is int and value > 0 else otherwise

    def below(self, section: str) -> dict[str, Any]:
        section = f"{self.name(section[:-1])}." if self.is_sft else section
        return {key.removeprefix(section): given.value for key, given in self.given.items() if key.startswith(section)}

    def has_lora(self, role: str = ACTOR) -> bool:
        model = "critic.model." if role == CRITIC else MODEL
        return bool(self.count(model + "lora_rank", 0) or self.count(model + "lora.rank", 0))

    @property
    def is_sft(self) -> bool:
        return self.program == SFT

    @property
    def rollout_pool(self) -> Pool | None:
        """Return the devices that only generate, where the trainer has such."""
        is_separate = self.uses_v1 and self["trainer.v1.trainer_mode"] == "separate_async"
        section = "rollout." if self.program in (FULLY_ASYNC, ONE_STEP_OFF) else ROLLOUT if is_separate else ""
        nodes, devices = (self.count(section + name, 0) for name in ("nnodes", "n_gpus_per_node"))
        return Pool("rollout", section, nodes, devices) if section else None

    @property
    def megatron(self) -> bool:
        return self.release.backend == "megatron"

    @property
    def uses_critic(self) -> bool:
        enabled = self["critic.enable"]
        return bool(self["algorithm.adv_estimator"] == "gae" if enabled is None else enabled)

    @property
    def uses_reference(self) -> bool:
        return bool(self["algorithm.use_kl_in_reward"] or self[ACTOR + "use_kl_loss"])

    @property
    def evaluates_only(self) -> bool:
        return bool(self["trainer.val_only"])

    @property
    def distils(self) -> bool:
        return self["distillation.enabled"] is True and self.release.has("distillation")

    @property
    def side_pools(self) -> list[Pool]:
        scores_apart = self[REWARD_MODEL + "enable"] and self[REWARD_MODEL + "enable_resource_pool"]
        wanted = {
            "teacher": ("distillation.", self["distillation.enabled"] is True),
            "reward model": (REWARD_MODEL, scores_apart),
        }
        pools = [
            Pool(name, section, self.count(section + "nnodes", 0), self.count(section + "n_gpus_per_node", 0))
            for name, (section, used) in wanted.items()
            if used
        ]
        return [*filter(None, [self.rollout_pool]), *pools]

    @property
    def training_pool(self) -> Pool:
        return Pool("training", "trainer.", self.count("trainer.nnodes"), self.count("trainer.n_gpus_per_node"))

    @property
    def uses_v1(self) -> bool:
        """Tell whether verl's v1 trainer runs. Only main_ppo looks at the switch."""
        return bool(self["trainer.use_v1"]) and self.program == PPO and not self.main_file

    @property
    def prompts_per_step(self) -> int:
        # Before verl's v1 trainer, gen_batch_size replaces train_batch_size.
        if self.program == FULLY_ASYNC:  # its step is all the updates between two weight syncs
            factors = ("async_training.require_batches", "async_training.trigger_parameter_sync_step")
            return math.prod(map(self.count, (self.prompts_key, *factors)))
        return self.count(self.prompts_key)

    @property
    def prompts_key(self) -> str:
        if self.program == FULLY_ASYNC:
            return ACTOR + "ppo_mini_batch_size"
        is_sample_of_more = self.main_file and self["algorithm.filter_groups.enable"]  # as DAPO's own loop takes it
        replaced = self["data.gen_batch_size"] is not None and not (self.uses_v1 or is_sample_of_more)
        replaced = replaced and not self.evaluates_only
        return "data.gen_batch_size" if replaced else "data.train_batch_size"

    def _derive(self) -> None:
        nodes, devices = self.recipe.nodes, self.recipe.devices
        for pool in self.side_pools:
            if pool.devices == self.recipe.devices and pool.nodes < nodes:
                nodes -= pool.nodes
            elif pool.size:
                devices -= pool.devices
        derived: dict[str, Any] = {
            "trainer.nnodes": nodes,
            "trainer.n_gpus_per_node": max(devices, 1),
            "trainer.device": self.recipe.accelerator.torch_device,
            "trainer.logger": [],
        }
        if self[OVERLONG + "enable"] is not None:
            derived |= {MAX_RESP_LEN: self["data.max_response_length"], OVERLONG + "log": False}
        if self.evaluates_only:  # verl looks at val_only only after the validation before training
            self.given.pop("trainer.val_before_train", None)
            derived["trainer.val_before_train"] = True
            if "train" not in self.recipe.data:  # verl wants one batch of training rows all the same
                self.given.pop("data.gen_batch_size", None)
                derived["data.gen_batch_size"] = 1
        if self.program in (FULLY_ASYNC, ONE_STEP_OFF):
            derived["actor_rollout_ref.hybrid_engine"] = False
        if self.program == FULLY_ASYNC:
            derived["data.train_batch_size"] = 0
        self.derived = {self.name(key): value for key, value in derived.items()}
