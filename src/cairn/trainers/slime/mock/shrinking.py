"""Makes a slime or vime recipe small enough for a CPU: sizes and schedule change, and the algorithm does not."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

from cairn.recipe import Recipe
from cairn.trainers.base import MIN_MOCK_STEPS, MockConfig
from cairn.trainers.mock_edits import SMALL, at_most, between, never
from cairn.trainers.slime.command import address_variable
from cairn.trainers.slime.flags import ENGINES
from cairn.trainers.slime.mock.devices import shrink_devices
from cairn.trainers.slime.mock.edits import Edits
from cairn.trainers.slime.mock.features import find_features, refuse_what_cannot_be_mocked, turn_off_what_is_unavailable
from cairn.trainers.slime.mock.inputs import describe_data, describe_model
from cairn.trainers.slime.settings import REPLAY

_SAMPLES, _GROUP, _MOST_GROUP = 64, 8, 64
_RESPONSE_TOKENS, _MICRO_BATCH_TOKENS = 32, 512
_LEARNING_RATE = 3e-4


def shrink_for_training(recipe: Recipe, root: Path | None, asked: int | None, nodes: int, module: str) -> MockConfig:
    env = {name: value for name, value in recipe.env.items() if name != address_variable(recipe)}
    edits = Edits(replace(recipe, env=env), root)
    refuse_what_cannot_be_mocked(edits)
    turn_off_what_is_unavailable(edits)
    find_features(edits)
    _shrink_batch(edits, shrink_devices(edits, nodes))
    _shrink_lengths(edits)
    steps = 0 if edits.settings.evaluates_only else _shrink_schedule(edits, asked, is_async=module != "train")
    if edits.settings.generates:
        flag = f"{ENGINES[recipe.trainer]}-enable-deterministic-inference"
        edits.set(flag, True, "so that each sample has a seed, and runs repeat")
    fixture = describe_model(edits)
    fixture |= describe_data(edits, module)
    return MockConfig(
        recipe=edits.recipe,
        depth="train-substitute" if edits.gaps else "train",
        steps=steps,
        changes=tuple(edits.changes),
        fixture=fixture,
        findings=tuple(edits.findings),
        options={"seed": edits.size("seed", 0), "replays_routing": bool(steps and edits.get(REPLAY))},
        features=edits.features_to_show,
        gaps=tuple(edits.gaps.values()),
        own_inputs=edits.own_inputs,
    )


def _shrink_batch(edits: Edits, ranks: int) -> None:
    real_samples = edits.size("rollout-batch-size") * edits.size("n-samples-per-prompt")
    is_split = edits.size("num-steps-per-rollout") > 1 or 2 * edits.size("global-batch-size") <= real_samples
    updates = 2 if is_split and edits.get("num-steps-per-rollout") != 1 else 1  # a second one is off-policy
    group = edits.cap("n-samples-per-prompt", _GROUP, SMALL, at_most(_MOST_GROUP))
    micro = 1 if edits.get("use-dynamic-batch-size") else edits.cap("micro-batch-size", 2, SMALL, never)
    prompts = math.lcm(updates * ranks * micro, _SAMPLES // min(_GROUP, 1 << (group - 1).bit_length()))
    edits.set("rollout-batch-size", prompts, SMALL, never)
    edits.set("global-batch-size", prompts * group // updates, SMALL, never)
    edits.cap("num-steps-per-rollout", updates, SMALL, never)
    edits.cap("over-sampling-batch-size", prompts, SMALL, never)
    edits.cap("n-samples-per-eval-prompt", 2, SMALL, at_most(_MOST_GROUP))


def _shrink_lengths(edits: Edits) -> None:
    tokens = _RESPONSE_TOKENS + len(edits.recipe.env.get("CAIRN_MOCK_REPLY", ""))
    for flag in ("rollout-max-response-len", "eval-max-response-len") if edits.settings.generates else ():
        if edits.get(flag) or flag.startswith("rollout"):
            edits.set(flag, tokens, SMALL, at_most(_MICRO_BATCH_TOKENS))
    for flag in ("max-tokens-per-gpu", "log-probs-max-tokens-per-gpu"):
        edits.cap(flag, _MICRO_BATCH_TOKENS, SMALL)


def _shrink_schedule(edits: Edits, asked: int | None, *, is_async: bool) -> int:
    least = MIN_MOCK_STEPS + (is_async and edits.settings.generates)  # such an engine is a step behind
    reason = "--steps" if asked else "enough to train, sync and sample again"
    steps = int(edits.set("num-rollout", max(asked or 0, least), reason, never if asked else between(least, math.inf)))
    edits.remove("num-epoch", reason)
    edits.cap("update-weights-interval", 1, "the run is short", never)
    if not edits.get("save-interval"):  # at any interval the trainer also saves after the last step
        edits.set("save-interval", steps, "so that saving is exercised")
    if not edits.recipe.data.get("val"):
        edits.remove("eval-interval", "the mock generates rows only for `data`")
    elif edits.settings.generates and steps % edits.size("eval-interval", steps + 1):
        edits.set("eval-interval", steps, "so that the last step is evaluated", never)
    for flag in ("lr-warmup-iters", "lr-warmup-fraction", "critic-lr-warmup-iters", "num-critic-only-steps"):
        if edits.get(flag):
            edits.set(flag, 0, "the run is too short for a warm-up", between(0, steps - 1))
    for flag in ("lr", "critic-lr"):
        if edits.get(flag):
            edits.set(flag, _LEARNING_RATE, "so that a few steps move a tiny model")
    return steps
