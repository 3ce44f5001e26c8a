"""Finds the features that a recipe turns on, prepares the run to show each, and marks those that it cannot run."""

from __future__ import annotations

from typing import Any

from cairn.findings import InputError, error
from cairn.stack import Stack
from cairn.trainers.mock_edits import SMALL, never
from cairn.trainers.verl.mock.edits import Edits
from cairn.trainers.verl.settings import ACTOR, MODEL, REWARD_MODEL, ROLLOUT

_OLDEST_VERL = "0.7.1"
_TURNS = f"{ROLLOUT}multi_turn."
_TOOL_FORMATS = ("hermes", "qwen3_coder")
MOST_TOOL_CALLS, TOOL_RESULT_CHARACTERS = 2, 32
# By the end of a setting's name: the value that turns it off, its feature, and why the mock cannot run it.
_UNAVAILABLE = {
    "megatron.use_dist_checkpointing": (False, "dist-checkpoint", "the tiny model has no converted checkpoint"),
    "engine.use_dist_checkpointing": (False, "dist-checkpoint", "the tiny model has no converted checkpoint"),
    "model.lora_adapter_path": (None, "initial-adapter", "your adapter does not fit the tiny model"),
    "model.lora.adapter_path": (None, "initial-adapter", "your adapter does not fit the tiny model"),
    "rollout.quantization": (None, "quantization", "the mock engine has no quantized kernels"),
    "override_transformer_config.fp8": (None, "quantization", "the mock device has no FP8 kernels"),
    "override_transformer_config.moe_enable_deepep": (False, "deepep", "the mock device has no DeepEP"),
}


def refuse_what_cannot_be_mocked(edits: Edits, stack: Stack) -> None:
    if not edits.settings.release.since(_OLDEST_VERL):
        message = f"Mock mode needs verl {_OLDEST_VERL} or later, and CANN {stack.cann} has {stack.trainer_version}."
        raise InputError(error("mock-unsupported", message, edits.original.where("stack.cann"), "Add --cann 8.x."))
    if edits.get(key := f"{MODEL}mtp.enable") and (given := edits.settings.origin(key)):
        message, fix = "The mock has no multi-token prediction.", f"Add --set {given.written}=false to mock the rest."
        raise InputError(error("mock-unsupported", message, given.where, fix))


def turn_off_what_is_unavailable(edits: Edits) -> None:
    for ending, (off, feature, reason) in _UNAVAILABLE.items():
        is_about_inputs = feature in ("dist-checkpoint", "initial-adapter")
        for key in () if edits.real_inputs and is_about_inputs else edits.keys(ending):
            if edits.get(key):
                edits.set(key, off, reason, never)
                edits.skip(feature, reason)
    for key in edits.keys("moe_token_dispatcher_type"):
        if edits.get(key) == "flex":
            edits.set(key, "alltoall", "the mock device has no DeepEP", never)
            edits.skip("deepep", "the mock device has no DeepEP")
    backend = edits.get(f"{MODEL}fused_kernel_options.impl_backend")
    if edits.get(key := f"{MODEL}use_fused_kernels") and (edits.settings.megatron or backend == "triton"):
        edits.set(key, False, reason := "the mock device runs no Triton kernel", never)
        edits.skip("fused-kernels", reason)
    if edits.get(f"{ACTOR}use_prefix_grouper"):
        edits.skip("prefix-grouper", "no metric or log line would show that it ran")


def uses_tools(edits: Edits) -> bool:
    return bool(edits.get(f"{_TURNS}tool_config_path") or edits.get(f"{_TURNS}function_tool_path"))


def prepare_training_features(edits: Edits, steps: int, world: int) -> None:
    """Handle what SFT and RL share."""
    if edits.settings.has_lora():
        edits.features.append("lora")
    key = "global_profiler.steps"
    profilers = [name for name in edits.keys("profiler.enable") if edits.get(name)]
    if steps and profilers and (asked := edits.get(key)) and not edits.settings.is_sft:
        edits.set(key, sorted({min(step, steps) for step in asked}), "within the mock's steps", never)
        for ranks in edits.keys("profiler.ranks"):
            edits.set(ranks, sorted({rank % world for rank in edits.get(ranks)}), "among the mock's devices", never)
        edits.features.append("profiler")
    elif profilers and edits.settings.is_sft:
        edits.skip("profiler", "the mock does not profile SFT")


def prepare_rl_features(edits: Edits) -> dict[str, Any]:
    """Return what the mock launcher must know of the features."""
    settings, correction = edits.settings, "algorithm.rollout_correction."
    trains = not settings.evaluates_only
    corrects = any(edits.get(correction + name) for name in ("rollout_is", "rollout_rs", "bypass_mode"))
    replay = edits.get(f"{ACTOR}megatron.router_replay.mode") if settings.megatron else None
    used = {
        "engine": True,
        "critic": trains and settings.uses_critic,
        "reward-model": edits.get(f"{REWARD_MODEL}enable"),
        "distillation": trains and settings.distils,
        "routing-replay": trains and replay in ("R2", "R3"),
        "dynamic-sampling": trains and edits.get("algorithm.filter_groups.enable"),
        "rollout-correction": trains and corrects,
    }
    edits.features += [feature for feature, is_used in used.items() if is_used]
    for key in [f"{ROLLOUT}name", *edits.keys("inference.name", "reward_model.rollout.name")]:
        if (engine := edits.get(key)) != "vllm":
            edits.set(key, "vllm", "the mock engine stands in for vLLM", never)
            edits.swap("engine", f"vLLM's stand-in runs in the place of {engine}")
    if not corrects:  # a correction reads them, so there the user's own value must run
        edits.set(f"{ROLLOUT}calculate_log_probs", True, "the weight sync is judged by them", never)
    return {"replays_routing": trains and replay == "R3", **_prepare_tools(edits)}


def _prepare_tools(edits: Edits) -> dict[str, Any]:
    if not uses_tools(edits):
        return {}
    if (form := edits.get(f"{_TURNS}format")) not in _TOOL_FORMATS:
        edits.skip("tools", f"the mock engine writes calls only as {' or '.join(_TOOL_FORMATS)}, not as {form}")
        return {}
    edits.features.append("tools")
    edits.cap(f"{_TURNS}max_tool_response_length", TOOL_RESULT_CHARACTERS, SMALL, never)
    limits = (edits.size(f"{_TURNS}max_assistant_turns", 99) - 1, edits.size(f"{_TURNS}max_user_turns", 99))
    return {"tool_format": form, "tool_calls": min(MOST_TOOL_CALLS, *limits)}


def describe_probe(edits: Edits, module: str) -> dict[str, Any] | None:
    """Ask for the probe where the run has rows, a tokenizer or a scorer of the user's."""
    settings, own = edits.settings, edits.original.reward or edits.get("reward.reward_manager.source") == "importlib"
    reads_rows = edits.own_inputs or edits.get("data.custom_cls.path") or edits.get(f"{MODEL}custom_chat_template")
    if not (own or reads_rows) or (settings.main_file and not settings.own_config):
        return None
    # A reward model, or an agent loop of the user's, may score a sample by itself.
    scores = not edits.get(f"{REWARD_MODEL}enable") and bool(
        own or not edits.get(f"{ROLLOUT}agent.agent_loop_config_path")
    )
    is_rewarded = not settings.distils or edits.get("distillation.distillation_loss.use_task_rewards")
    if scores and is_rewarded:
        edits.features.append("scorer")
    needs_reward = bool(is_rewarded and not uses_tools(edits))  # the reward may be for the calls
    return {"program": "cairn_mock.probe.verl", "module": module, "scores": scores, "needs_reward": needs_reward}
