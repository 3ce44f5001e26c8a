from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from cairn.bash import Word
from cairn.checks import apply_rules
from cairn.files.yaml_text import MAX_DEPTH, too_deep
from cairn.findings import CairnError
from cairn.importing.draft import Draft
from cairn.importing.launch import Launch
from cairn.importing.locations import (
    CONTAINER_ROOT,
    note_checkpoint_folder,
    place_data,
    place_model,
    place_reward,
    portable_path,
)
from cairn.recipe import Recipe, stack_for
from cairn.recipe.layers import Entry
from cairn.stack import Stack, all_stacks
from cairn.trainers.base import Paths
from cairn.trainers.verl.command import model_key
from cairn.trainers.verl.importer.arguments import read_arguments
from cairn.trainers.verl.importer.departures import add_packages, note_refused_signs, note_revived_keys
from cairn.trainers.verl.importer.entries import DAPO_ENTRY, ENTRIES, SFT_ON_RAY, choose_entry
from cairn.trainers.verl.ppo import Ppo
from cairn.trainers.verl.programs import SFT, config_of
from cairn.trainers.verl.settings import ACTOR, MAX_RESP_LEN, OVERLONG, ROLLOUT, Settings, named_teachers
from cairn.trainers.verl.sft import Sft
from cairn.versions import version_order

_KEY = re.compile(r"\+*(actor_rollout_ref|algorithm|trainer)\.")
_MOST_NODES = 1024  # as in the recipe's schema
_TORCHRUN = {"trainer.nnodes": "--nnodes", "trainer.n_gpus_per_node": "--nproc-per-node"}
_REFERENCE = re.compile(r"(\\*)\$\{([^{}]*)\}")
_IN_VERL = re.compile(r"(?:^|/)(verl/(?:utils|experimental|workers|tools)/[\w/]+)\.py$")
# Another release may let these pass, but they are mistakes to mend and no reason to change the stack.
_OF_THE_SCRIPT = ("mini-batch", "update-split", "step-split", "micro-batch", "token-budget")
_MAX_REFERENCES = 20


def _view(draft: Draft) -> Settings:
    recipe = draft.recipe()
    return Settings(recipe, stack_for(recipe))


def _take(draft: Draft, view: Settings, key: str) -> Entry | None:
    given = view.given.get(view.name(key))
    taken = draft.settings.get(given.written) if given else None
    for written in [written for written in draft.settings if view.name(written) == view.name(key)]:
        del draft.settings[written]
    return taken


def _choose_backend(draft: Draft) -> None:
    # Some launchers name Megatron as the actor's strategy, but not as the config's backend.
    strategy = draft.settings.get(f"{ACTOR}strategy")
    if strategy and strategy.value == "megatron" and "model_engine" not in draft.settings:
        draft.settings["model_engine"] = Entry("megatron", strategy.where)
        if (misplaced := draft.settings.get(f"{ACTOR}model_engine")) and misplaced.value == "megatron":
            del draft.settings[f"{ACTOR}model_engine"]
        message = (
            "The actor's strategy is megatron, which verl refuses without model_engine=megatron. The recipe sets it."
        )
        draft.warn(
            "setting-added", message, strategy.where, f"In the script, set model_engine, not {ACTOR}model_engine."
        )


def _choose_sft_backend(draft: Draft) -> None:
    # SFT picks two config groups, where a recipe has one switch.
    engine, optimizer = (draft.settings.pop(group, None) for group in ("engine", "optim"))
    if engine and engine.value != "fsdp":
        draft.settings["model_engine"] = Entry(engine.value, engine.where)
    chosen = [str(entry.value) if entry else "fsdp" for entry in (engine, optimizer)]
    if chosen[0] != chosen[1] and (given := engine or optimizer):
        message = f"The script has engine={chosen[0]} with optim={chosen[1]}. The recipe takes the engine's optimizer."
        draft.warn("setting-changed", message, given.where, "In the script, give both the same value.")


def _faults(draft: Draft, launch: Launch, signs: Mapping[str, str], stack: Stack) -> tuple[float, int]:
    """Count what `check` would refuse on a stack. A key that it does not know is easier to mend than the rest."""
    trial = draft.copy()
    trial.fields |= {"stack.cann": Entry(stack.cann, ""), "stack.version": Entry(stack.trainer_version, "")}
    try:
        _convert(trial, launch, signs)
        recipe = replace(trial.recipe(), reward=None)
        recipe = replace(recipe, data={"train": ("gsm8k",)}) if "train" not in recipe.data else recipe
        program = (Sft if _view(trial).is_sft else Ppo)(str(recipe.entry), is_users=bool(draft.main_file))
        found = [*trial.findings, *apply_rules(recipe, stack_for(recipe), None, program).findings]
    except CairnError:
        return math.inf, 0
    codes = [finding.code for finding in found if finding.severity == "error" and finding.code not in _OF_THE_SCRIPT]
    return len(codes) - codes.count("unknown-key"), codes.count("unknown-key")


def _choose_stack(draft: Draft, launch: Launch, signs: Mapping[str, str]) -> None:
    """Keep the usual stack, unless `check` has less against the script on another."""
    best = usual = stack_for(draft.recipe())
    least = _faults(draft, launch, signs, usual)
    others = [stack for stack in all_stacks() if stack.trainer == "verl" and not stack.build_only]
    for stack in sorted(others, key=lambda stack: version_order(stack.cann), reverse=True):
        if any(least) and stack.id != usual.id and (faults := _faults(draft, launch, signs, stack)) < least:
            best, least = stack, faults
    if best is not usual:
        draft.fields["stack.cann"] = Entry(best.cann, draft.where)
        draft.fields["stack.version"] = Entry(best.trainer_version, draft.where)
        message = f"The recipe takes CANN {best.cann}, whose verl {best.trainer_version} fits these settings best."
        draft.warn("stack-chosen", message, draft.where, "--cann chooses another.")


def _resolved(view: Settings, value: Any, budget: list[int]) -> Any:
    """Fill in OmegaConf's ${other.key}. Raise `LookupError` for any other interpolation."""

    def lookup(name: str) -> Any:
        budget[0] -= 1
        if budget[0] < 0 or not (view.name(name) in view.given or view.release.has(name)):
            raise LookupError(name)
        return _resolved(view, view[name], budget)

    def fill(found: re.Match[str]) -> str:
        slashes, escaped = divmod(len(found[1]), 2)
        while escaped and slashes % 2:  # verl resolves some values again, so they are escaped again
            slashes //= 2
        return "\\" * slashes + (f"${{{found[2]}}}" if escaped else str(lookup(found[2])))

    if isinstance(value, list):
        return [_resolved(view, item, budget) for item in value]
    if not isinstance(value, str):
        return value
    whole = _REFERENCE.fullmatch(value)
    return lookup(whole[2]) if whole and not whole[1] else _REFERENCE.sub(fill, value)


def _resolve_references(draft: Draft) -> None:
    view = _view(draft)
    for key, entry in list(draft.settings.items()):
        try:
            draft.settings[key] = replace(entry, value=_resolved(view, entry.value, [_MAX_REFERENCES]))
        except LookupError as problem:
            del draft.settings[key]
            message = f"{key} is left out: it depends on Hydra's ${{{problem.args[0]}}}."
            draft.fail("cannot-evaluate", message, entry.where, "Write the value itself.")


def _place_models(draft: Draft, view: Settings) -> None:
    roles = ["model", "critic", "reward", "teacher", *named_teachers(view.given)]
    keys = {role: model_key(view, role) or "" for role in roles}
    paths = {role: entry for role, key in keys.items() if (entry := _take(draft, view, key))}
    for role, entry in paths.items():
        if entry.value is not None and not (role == "critic" and entry.value == view[keys["model"]]):
            place_model(draft, role, keys[role], str(entry.value), entry.where)
    for role in ("actor_rollout_ref.actor", "actor_rollout_ref.ref", "critic"):
        key = f"{role}.megatron.dist_checkpointing_path"
        if not view[f"{role}.megatron.use_dist_checkpointing"] and view[key] and (unused := _take(draft, view, key)):
            draft.leave_out(key, "use_dist_checkpointing is off", unused.where)


def _place_inputs(draft: Draft, view: Settings, launch: Launch) -> None:
    for split in ("train", "val"):
        if entry := _take(draft, view, key := f"data.{split}_files"):
            paths = entry.value if isinstance(entry.value, list) else [entry.value]
            named = [str(path) for path in paths if path is not None]
            place_data(draft, split, key, named, entry.where, "verl-sft" if view.is_sft else "verl")
    key = "reward.custom_reward_function."
    given = view.given.get(view.name(f"{key}path"))
    if not given or not isinstance(given.value, str) or given.value.startswith("pkg://"):
        return
    if own := _IN_VERL.search(given.value):
        draft.settings[given.written] = Entry(f"pkg://{own[1].replace('/', '.')}", given.where)
    elif given.value.endswith(".py"):
        place_reward(draft, launch.call, given.value, str(view[f"{key}name"]), given.where)
        _take(draft, view, f"{key}path")
        _take(draft, view, f"{key}name")


def _torchrun_size(launch: Launch, flag: str) -> Entry | None:
    words = [Word(part, word.where) for word in launch.wrapper for part in word.text.split("=", 1)]
    given = next((value for name, value in pairwise(words) if name.text.replace("_", "-") == flag), None)
    return given and Entry(int(given.text) if given.text.isdecimal() else given.text, given.where)


def _place_devices(draft: Draft, view: Settings, launch: Launch) -> None:
    # `hardware` counts every pool. The trainer's own sizes stay as settings only if they would not follow from it.
    sizes = {"trainer.nnodes": 1, "trainer.n_gpus_per_node": 1 if view.is_sft else 8}
    taken = {key: _take(draft, view, key) or Entry(default, draft.where) for key, default in sizes.items()}
    if view.is_sft and launch.entry.text != SFT_ON_RAY:  # torchrun's flags count, and those settings do not
        taken = {key: _torchrun_size(launch, flag) or Entry(1, draft.where) for key, flag in _TORCHRUN.items()}
    for key, entry in taken.items():
        if type(entry.value) is int and 0 < entry.value <= _MOST_NODES:
            sizes[key] = entry.value
        elif draft.usable(key, entry.text, entry.where):
            message = f"{key} is {entry.text!r}, not a whole number from 1 to {_MOST_NODES}."
            draft.fail("bad-argument", message, entry.where, "Correct it.")
    nodes, devices = sizes.values()
    for pool in (pool for pool in view.side_pools if pool.size):
        if pool.devices == devices and (pool.nodes != nodes or devices > 8):
            nodes += pool.nodes
        else:
            nodes, devices = max(nodes, pool.nodes), devices + pool.devices
    for name, count, entry in zip(("nodes", "devices"), (nodes, devices), taken.values(), strict=True):
        draft.fields[f"hardware.{name}"] = Entry(count, entry.where)
    derived = _view(draft).derived
    draft.settings |= {key: Entry(size, taken[key].where) for key, size in sizes.items() if derived[key] != size}


def _drop_derived(draft: Draft, view: Settings) -> None:
    _take(draft, view, "trainer.device")
    if folder := _take(draft, view, "trainer.default_local_dir"):
        note_checkpoint_folder(draft, "trainer.default_local_dir", folder)
    for key in [key for key in draft.settings if key.startswith("hydra.")]:
        if not (entry := draft.settings.pop(key)).text.startswith(CONTAINER_ROOT):
            draft.leave_out(key, "Cairn sets up Hydra", entry.where)
    for key in (MAX_RESP_LEN, f"{OVERLONG}log", "actor_rollout_ref.hybrid_engine", "data.train_batch_size"):
        if view.name(key) in view.derived and view[key] == view.derived[view.name(key)]:
            _take(draft, view, key)
    if (logger := draft.settings.get("trainer.logger")) and isinstance(logger.value, list) and "file" in logger.value:
        draft.settings["trainer.logger"] = replace(logger, value=[name for name in logger.value if name != "file"])
        if logger.value == ["console", "file"]:
            del draft.settings["trainer.logger"]


def _add_old_defaults(draft: Draft, view: Settings, launch: Launch) -> None:
    wanted = {f"{ROLLOUT}name": ("vllm", "verl's default when scripts could leave it out")}
    wanted = {} if view.is_sft or view[f"{ROLLOUT}name"] else wanted
    if DAPO_ENTRY.fullmatch(launch.entry.text) and not draft.main_file:
        wanted["reward.reward_manager.name"] = ("dapo", "the default of DAPO's entry point")
    for key, (value, reason) in wanted.items():
        if view.name(key) not in view.given:
            draft.settings[key] = Entry(value, draft.where)
            draft.warn(
                "setting-added", f"The recipe sets {key} to {value}, {reason}.", draft.where, "Change it if need be."
            )


def _convert(draft: Draft, launch: Launch, signs: Mapping[str, str]) -> None:
    _resolve_references(draft)
    view = _view(draft)
    note_refused_signs(draft, view, signs)
    _place_models(draft, view)
    _place_inputs(draft, view, launch)
    _place_devices(draft, view, launch)
    _drop_derived(draft, view)
    _add_old_defaults(draft, view, launch)
    note_revived_keys(draft, view)
    add_packages(draft, view)
    for key, entry in list(draft.settings.items()):
        name, value = view.name(key), entry.value
        value = portable_path(draft, key, value, entry.where) if isinstance(value, str) else value
        if isinstance(value, str) and (own := _IN_VERL.search(value)) and name.endswith("path"):
            value = f"pkg://{own[1].replace('/', '.')}"
        # Cairn adds the + where a release needs it. It stays only to force a key that Cairn does not know.
        is_forced = entry.added and not (view.release.has(name) or view.release.takes_extra(name))
        draft.settings[key] = replace(entry, value=value, added=is_forced)


class VerlImporter:
    reads = "verl's main_ppo, SFT and asynchronous trainers, a main module beside the script"
    usual_cann = "8.x"
    keys_without_dot: tuple[str, ...] = ("model_engine", "engine", "optim")

    def supports(self, entry: str) -> bool:
        return entry in ENTRIES or bool(DAPO_ENTRY.fullmatch(entry))

    def trainer_of(self, entry: str, command: Sequence[str], at: int) -> str | None:
        return "verl" if self.supports(entry) or any(map(_KEY.match, command[at + 1 :])) else None

    def own_environment(self, recipe: Recipe) -> Mapping[str, str]:
        backend = {key: value for key, value in recipe.settings.items() if key == "model_engine"}
        bare = replace(recipe, models={}, data={}, reward=None, entry=None, settings=backend)
        paths = Paths({"model": ""}, {"train": ("",)}, None, "", "", "")
        return Ppo().invocation(bare, stack_for(bare), paths, None).env

    def convert(self, draft: Draft, launch: Launch, *, choose_stack: bool) -> None:
        choose_entry(draft, launch)
        draft.settings, signs = read_arguments(draft, launch)
        for key, entry in draft.settings.items():
            if key.count(".") >= MAX_DEPTH:  # before the rules, which look up each of its parents
                raise too_deep(entry.where)
        own = config_of(draft.main_file) if draft.main_file else None
        if SFT in (draft.value("entry"), own and own.program):
            _choose_sft_backend(draft)
        else:
            _choose_backend(draft)
        if choose_stack:
            _choose_stack(draft, launch, signs)
        _convert(draft, launch, signs)
