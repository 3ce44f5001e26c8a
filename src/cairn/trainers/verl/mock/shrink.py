"""Makes a verl recipe small enough for a CPU: sizes and schedule change, and the algorithm does not."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cairn.recipe import Recipe, model_config, weights_folder
from cairn.recipe.models import is_tiny
from cairn.stack import Stack
from cairn.trainers.base import MIN_MOCK_STEPS, MockConfig
from cairn.trainers.mock_edits import SMALL, always, at_most, between, never, with_hardware
from cairn.trainers.tiny_model import parts_of
from cairn.trainers.verl.mock.data import describe_data
from cairn.trainers.verl.mock.devices import Topology, shrink_devices, teacher_names
from cairn.trainers.verl.mock.edits import Edits
from cairn.trainers.verl.mock.features import (
    MOST_TOOL_CALLS,
    describe_probe,
    prepare_rl_features,
    prepare_training_features,
    refuse_what_cannot_be_mocked,
    turn_off_what_is_unavailable,
    uses_tools,
)
from cairn.trainers.verl.mock.models import describe_models
from cairn.trainers.verl.mock.real_inputs import compute_in_float32, fit_bucket, limit_rows, memory_needs
from cairn.trainers.verl.programs import FULLY_ASYNC
from cairn.trainers.verl.settings import ACTOR, ALL_PROMPTS, BUCKET, ROLLOUT, TEACHERS


@dataclass(frozen=True)
class _Sizes:
    samples: int  # in a step
    group: int  # samples of a prompt
    response: int  # tokens
    longest_response: float  # from the command line


_TINY_MODEL = _Sizes(samples=64, group=8, response=16, longest_response=512)
_REAL_MODEL = _Sizes(samples=8, group=4, response=64, longest_response=math.inf)
_PROMPT_TOKENS, _OWN_TEXT_TOKENS, _MICRO_BATCH_TOKENS = 48, 464, 512
TRAIN_ROWS, _VALIDATION_ROWS = 512, 18
_TOOL_SCHEMA_TOKENS, _TOOL_TURN_TOKENS = 4096, 256
_LEARNING_RATE = 3e-4
# The most that a value from the command line may ask of a CPU.
_MOST_SAMPLES, _MOST_GROUP, _MOST_PROMPT_TOKENS, _MOST_BUCKET_MIB, _MOST_WORKERS = 2048, 64, 512, 64, 4

_REPLY = "CAIRN_MOCK_REPLY"
_ONE_PROCESS = "each worker is a process"
_OFFLINE_LOGGERS = ("console", "file", "tensorboard")
_NO_DASHBOARD = "ray_kwargs.ray_init.include_dashboard"


def shrink(
    recipe: Recipe, stack: Stack, root: Path | None, steps: int | None, nodes: int, real_inputs: bool, module: str
) -> MockConfig:
    edits = Edits(recipe, stack, real_inputs=real_inputs)
    refuse_what_cannot_be_mocked(edits, stack)
    turn_off_what_is_unavailable(edits)
    options = prepare_rl_features(edits)
    sizes = _REAL_MODEL if real_inputs else _TINY_MODEL
    topology = shrink_devices(edits, nodes)
    prompts = _shrink_batch(edits, topology.world, sizes)
    positions = _shrink_lengths(edits, sizes)
    rows = max(TRAIN_ROWS, prompts)
    # Real rows may be few, or filtered out, so only one step in each epoch is certain.
    steps_per_epoch = 1 if real_inputs else min(edits.size("data.train_max_samples", rows), rows) // prompts
    steps = 0 if edits.settings.evaluates_only else shrink_schedule(edits, steps, steps_per_epoch)
    if edits.get("data.seed") is None:
        edits.set("data.seed", 0, "so that runs repeat")
    _shrink_processes(edits, nodes)
    prepare_training_features(edits, steps, topology.world)
    fixture = describe_data(edits, root, {"train": rows, "val": _VALIDATION_ROWS})
    if real_inputs:
        edits.features += parts_of(model_config(recipe.model, root) or {})
        limit_rows(edits, rows)
        fit_bucket(edits, root)
        compute_in_float32(edits)
    else:
        raise_learning_rate(edits)
        edits.set(BUCKET, 4, "it is allocated in shared memory", at_most(_MOST_BUCKET_MIB))
        fixture["models"] = describe_models(edits, root, topology, positions)
    fixture["probe"] = describe_probe(edits, module)
    return mock_config(edits, root, topology, steps, fixture | options, max(positions, _MICRO_BATCH_TOKENS))


def mock_config(
    edits: Edits, root: Path | None, topology: Topology, steps: int, fixture: Mapping[str, Any], tokens: int
) -> MockConfig:
    """Gather what the edits made of a recipe. `tokens` are those of a micro-batch."""
    recipe, real_inputs = edits.original, edits.real_inputs
    small, changes = with_hardware(edits.recipe, topology.nodes, topology.training + topology.beside)
    return MockConfig(
        recipe=small,
        depth="train-substitute" if edits.gaps else "train",
        steps=steps,
        changes=(*changes, *edits.changes),
        fixture=fixture,
        findings=tuple(edits.findings),
        options={"seed": edits.size("data.seed", 0), "real_inputs": real_inputs},
        real_inputs=real_inputs,
        kept_inputs=tuple(weights_folder(name) for name in recipe.all_models.values() if is_tiny(name, root)),
        memory=memory_needs(edits, root, topology, tokens) if real_inputs else (),
        features=edits.features_to_show,
        gaps=tuple(edits.gaps.values()),
        own_inputs=edits.own_inputs,
    )


def _shrink_batch(edits: Edits, world: int, sizes: _Sizes) -> int:
    batch_key, mini_key = "data.train_batch_size", f"{ACTOR}ppo_mini_batch_size"
    updates = 2 if edits.settings.prompts_per_step >= 2 * edits.size(mini_key) else 1  # a second one is off-policy
    group = edits.cap(f"{ROLLOUT}n", sizes.group, SMALL, at_most(_MOST_GROUP))
    most_prompts = _MOST_SAMPLES // group

    def splits_evenly(prompts: object) -> bool:
        return isinstance(prompts, int) and 0 < prompts <= most_prompts and prompts * group % world == 0

    mini = math.lcm(world, sizes.samples // updates // min(sizes.group, 1 << (group - 1).bit_length()))
    if edits.from_command_line(mini_key) and splits_evenly(edits.get(mini_key)):
        mini = edits.get(mini_key)
    if edits.settings.program == FULLY_ASYNC:
        edits.cap("async_training.require_batches", 1, SMALL, never)
        prompts = mini * edits.set("async_training.trigger_parameter_sync_step", updates, SMALL, never)
    else:
        prompts = edits.set(batch_key, mini * updates, SMALL, splits_evenly)
    mini = prompts // updates if prompts % updates == 0 and splits_evenly(prompts // updates) else prompts
    mini = edits.set(mini_key, mini, SMALL, lambda given: splits_evenly(given) and prompts % given == 0)
    if edits.settings.uses_v1 and edits.settings.rollout_pool:
        edits.set("trainer.v1.separate_async.parameter_sync_step", prompts // mini, SMALL, never)
    for key in edits.keys("data.gen_batch_size") if edits.settings.program != FULLY_ASYNC else ():
        edits.set(key, prompts, SMALL, never)
    for key in edits.keys("critic.ppo_mini_batch_size"):
        edits.set(key, mini, SMALL, never)
    per_device = mini * group // world
    micro = per_device // math.gcd(per_device, 2)
    for key in edits.keys("micro_batch_size_per_gpu"):
        edits.set(
            key,
            micro,
            "two micro-batches on a device",
            lambda given: at_most(per_device)(given) and per_device % given == 0,
        )
    for key in edits.keys("micro_batch_size"):
        edits.set(key, world, "it must divide the samples", never)
    edits.cap(f"{ROLLOUT}val_kwargs.n", 2, SMALL, at_most(_MOST_GROUP))
    return int(prompts)


def _shrink_lengths(edits: Edits, sizes: _Sizes) -> int:
    real_response = edits.size("data.max_response_length")
    if edits.real_inputs:  # a lower limit would cut or drop real prompts
        prompt = edits.size("data.max_prompt_length")
        response = min(real_response, sizes.response)
    else:
        room = _PROMPT_TOKENS + sum(len(str(edits.get(key))) for key in edits.keys("chat_template"))
        room += _TOOL_SCHEMA_TOKENS * uses_tools(edits) + _OWN_TEXT_TOKENS * bool(edits.get("data.custom_cls.path"))
        prompt = edits.set("data.max_prompt_length", room, SMALL, between(room // 2, max(room, _MOST_PROMPT_TOKENS)))
        response = sizes.response
    response += _TOOL_TURN_TOKENS * MOST_TOOL_CALLS * uses_tools(edits) + len(edits.original.env.get(_REPLY, ""))
    response = edits.set("data.max_response_length", response, SMALL, at_most(sizes.longest_response))
    total = int(prompt + response)
    teachers = [f"{TEACHERS}{name}.inference." for name in teacher_names(edits)]
    for key in [*edits.keys(".prompt_length"), *(f"{teacher}prompt_length" for teacher in teachers)]:
        edits.set(key, prompt, SMALL, never)
    for key in [*edits.keys(".response_length", ".max_resp_len"), *(f"{each}response_length" for each in teachers)]:
        edits.set(key, response, SMALL, never)
    for key in edits.keys("overlong_buffer_cfg.len"):
        share = math.ceil(edits.size(key, 0) * response / real_response)
        edits.set(key, min(share, response), "the same share of a response", at_most(response))
    for key in edits.keys("max_token_len_per_gpu"):
        edits.set(key, max(total, _MICRO_BATCH_TOKENS), SMALL, between(total, math.inf))
    for key in edits.keys(".max_model_len"):
        least = total + key.startswith("distillation.")  # a teacher reads the whole sample and adds one token
        least += _OWN_TEXT_TOKENS * key.startswith("reward.")  # a reward function may write a prompt of its own
        edits.set(key, least, SMALL, between(least, math.inf))
    for key in edits.keys("override_config.max_position_embeddings"):
        edits.set(key, max(total + 1, _MICRO_BATCH_TOKENS), SMALL, between(total + 1, math.inf))
    return max([total + 1, *(edits.size(key) for key in edits.keys(".max_model_len"))])


def shrink_schedule(edits: Edits, asked: int | None, steps_per_epoch: int) -> int:
    key = "trainer.total_training_steps"
    reason = "--steps" if asked else "enough to train, sync and sample again"
    least = MIN_MOCK_STEPS + bool(edits.settings.rollout_pool)  # such an engine is a step behind
    if edits.settings.program == FULLY_ASYNC:
        steps = max(asked or 0, least)
        edits.set(ALL_PROMPTS, steps * edits.settings.prompts_per_step, reason, never)
    else:
        steps = edits.set(key, max(asked or 0, least), reason, never if asked else between(least, math.inf))
    epochs = math.ceil(steps / max(steps_per_epoch, 1))
    if edits.size("trainer.total_epochs") < epochs:
        edits.set("trainer.total_epochs", epochs, "the rows must last for every step", never)
    # At any positive frequency verl also saves after the last step, and all but one trainer validate then.
    if not edits.size("trainer.save_freq", 0):
        edits.set("trainer.save_freq", steps, "so that saving is exercised")
    skips_last = edits.settings.program == FULLY_ASYNC and steps % edits.size("trainer.test_freq")
    if (skips_last or not edits.size("trainer.test_freq", 0)) and edits.original.data.get("val"):
        edits.set("trainer.test_freq", steps, "so that validation is exercised", never if skips_last else always)
    for key in edits.keys("lr_warmup_steps", "trainer.critic_warmup"):
        if edits.size(key, 0):
            edits.set(key, 0, "the run is too short for a warm-up", between(0, steps - 1))
    return int(steps)


def raise_learning_rate(edits: Edits) -> None:
    for key in dict.fromkeys([f"{ACTOR}optim.lr", *edits.keys("critic.optim.lr")]):
        if edits.get(key) != 0:
            edits.set(key, _LEARNING_RATE, "so that a few steps move a tiny model")


def _shrink_processes(edits: Edits, nodes: int) -> None:
    edits.set("data.dataloader_num_workers", 0, _ONE_PROCESS, between(0, _MOST_WORKERS))
    workers = [f"{ROLLOUT}agent.num_workers", "reward.num_workers", *edits.keys("filter_overlong_prompts_workers")]
    if edits.settings.uses_v1:
        workers.append("transfer_queue.backend.SimpleStorage.num_data_storage_units")
    for key in workers:
        edits.set(key, 1, _ONE_PROCESS, at_most(_MOST_WORKERS))
    if nodes == 1:  # otherwise the cluster is already up
        edits.set(_NO_DASHBOARD, False, "the dashboard is many processes")
    stay_offline(edits)


def stay_offline(edits: Edits) -> None:
    loggers = edits.get("trainer.logger")
    loggers = [loggers] if isinstance(loggers, str) else loggers
    if isinstance(loggers, list | tuple) and set(loggers) - set(_OFFLINE_LOGGERS):
        offline = [name for name in loggers if name in _OFFLINE_LOGGERS] or ["console"]
        edits.set("trainer.logger", offline, "a mock run has no network", never)
