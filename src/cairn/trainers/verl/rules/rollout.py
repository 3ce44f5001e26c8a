"""The inference engine: its sizes, its lengths, and how it gets its weights."""

from __future__ import annotations

import math
import re

from cairn.checks.context import Setting, divisors, nearest, set_to
from cairn.checks.environment import variables
from cairn.checks.inference import check_engine_heads, splits_heads
from cairn.trainers.verl.rules.context import RuleContext, Unknown
from cairn.trainers.verl.settings import ACTOR, BUCKET, MODEL, ROLLOUT
from cairn.versions import at_least

_MIB = 2**20
_LARGEST_LORA_RANK = 512


def replica_size(context: RuleContext, section: str) -> int:
    names = ("tensor_model_parallel_size", "data_parallel_size", "pipeline_model_parallel_size")
    return math.prod(context.count(section + name) for name in names)


def check_replicas(context: RuleContext, section: str, pool: Setting, role: str) -> None:
    tp, dp, ep = (context.size(f"{section}{name}_parallel_size") for name in ("tensor_model", "data", "expert"))
    pp, shape = context.size(section + "pipeline_model_parallel_size", optional=True), context.check.shape(role)
    if (pp.value or 1) > 1:
        context.error(
            "rollout-split", f"verl's engines have no pipeline stages, but {pp} asks for them.", pp.where, "Remove it."
        )
    elif pool.value % (tp.value * dp.value):
        size = f"{tp} x {dp} = {tp.value * dp.value}" if dp.value > 1 else f"{tp}{'' if tp.where else ', the default'}"
        fitting = [d for d in divisors(pool.value) if pool.value % (d * dp.value) == 0 and splits_heads(shape, d)]
        fix = set_to(tp.name, nearest(tp.value, bool, fitting), f"Lower {dp.name}.")
        context.error(
            "rollout-split", f"{pool.value} {pool.name} do not divide by {size}.", context.blame(tp, dp, pool), fix
        )
    else:
        check_engine_heads(context.check, tp, pool.value, role)
    if ep.value > 1 and ep.value != tp.value * dp.value and context[section + "name"] != "trtllm":
        message = f"{ep} must be 1, or TP {tp.value} x DP {dp.value} = {tp.value * dp.value}."
        context.error(
            "rollout-split", message, context.blame(ep, tp, dp), set_to(ep.name, sorted({1, tp.value * dp.value}))
        )
    elif ep.value > 1 and shape and not shape.experts:
        context.error(
            "rollout-split", f"{shape.name} has no experts for {ep}.", context.blame(ep), set_to(ep.name, [1])
        )


def engine_is_named(context: RuleContext) -> None:
    name = context.setting(ROLLOUT + "name")
    if name.value is None:
        context.error("rollout-engine", f"{name.name} has no default.", context.blame(name), "Set it to vllm.")


def replicas_fit(context: RuleContext) -> None:
    check_replicas(context, ROLLOUT, context.rollout_devices, "model")
    if context.rollout_pool and (context.uses_v1 or context["async_training.use_trainer_do_validate"]):
        check_replicas(context, ROLLOUT, context.world, "model")
    tp, dp = context.size(ROLLOUT + "tensor_model_parallel_size"), context.size(ROLLOUT + "data_parallel_size")
    if dp.value > 1 and (per_node := (context.rollout_pool or context.training_pool).devices) % tp.value:
        message = f"With {dp}, a node's {per_node} devices must divide by {tp}."
        context.error(
            "rollout-split",
            message,
            context.blame(tp, dp),
            set_to(tp.name, nearest(tp.value, bool, divisors(per_node))),
        )


def _positions(context: RuleContext, role: str) -> Setting:
    shape = context.check.shape(role)
    if not shape or not shape.positions:
        raise Unknown
    return Setting(shape.positions, f"the position limit of {shape.name}", context.check.model(role).where)


def context_length(context: RuleContext, section: str, role: str) -> Setting:
    asked = context.size(section + "max_model_len", optional=True)
    if asked.value and context.release.since("0.7.1"):
        return asked
    positions = _positions(context, role)
    return Setting(positions.value, asked.name, asked.where or positions.where)


def check_position_limit(context: RuleContext, section: str, role: str) -> None:
    length, positions = context_length(context, section, role), _positions(context, role)
    if length.value > positions.value:
        fix = f"Set {length.name} to at most {positions.value}."
        context.error("context-length", f"{length} is above {positions}.", context.blame(length, positions), fix)


def context_within_positions(context: RuleContext) -> None:
    check_position_limit(context, ROLLOUT, "model")


def samples_fit_context(context: RuleContext) -> None:
    longest, prompt, limit = (
        context.longest,
        context.size("data.max_prompt_length"),
        context_length(context, ROLLOUT, "model"),
    )
    fix = f"Set {limit.name} to {longest.value}, or shorten the lengths."
    try:
        positions = _positions(context, "model")
        if positions.value < longest.value:
            limit = min(positions, limit, key=lambda setting: setting.value)
            fix = f"Keep data.max_prompt_length + data.max_response_length within {positions.value}."
    except Unknown:
        pass
    if prompt.value >= limit.value:
        context.error(
            "context-length", f"{prompt} leaves no room for a response in {limit}.", context.blame(prompt, limit), fix
        )
    elif longest.value > limit.value:
        message = f"{longest.name} is above {limit}, so long responses are cut short."
        context.warning("context-length", message, context.blame(longest, limit), fix)


def prefill_fits(context: RuleContext) -> None:
    chunked, budget = (
        context.setting(ROLLOUT + "enable_chunked_prefill"),
        context.size(ROLLOUT + "max_num_batched_tokens"),
    )
    length = context_length(context, ROLLOUT, "model")
    if not chunked.value and budget.value < length.value and context.release.since("0.9.1"):
        message = f"Without chunked prefill, verl raises {budget} to the engine's context of {length.value} tokens."
        fix = f"Set {length.name} and {budget.name} to {context.longest.value}, or turn chunked prefill on."
        context.warning("prefill-budget", message, context.blame(chunked, budget, length), fix)


def weight_bytes(context: RuleContext) -> int:
    return 4 if context.fsdp and context[ACTOR + "fsdp_config.model_dtype"] in ("fp32", "float32") else 2


def largest_tensor_fits_bucket(context: RuleContext) -> None:
    bucket, shape = context.size(BUCKET), context.check.shape()
    # From 0.8.0 only the path through shared memory has the limit, and a GPU never takes it.
    fatal = not context.release.since("0.8.0")
    # To a pool of engines the weights go over HCCL, in 16 bits, and before 0.9.0 only in whole tensors.
    width = 2 if context.rollout_pool else weight_bytes(context)
    fatal = fatal or bool(
        context.rollout_pool and context.recipe.accelerator.is_ascend and not context.release.since("0.9.0")
    )
    if not shape or not context.release.since("0.7.1") or (not context.recipe.accelerator.is_ascend and not fatal):
        return
    size = shape.embedding * width / _MIB
    if size > bucket.value:
        product = f"{shape.vocabulary} x {shape.hidden} x {width} bytes"
        message = f"The embedding is {product} = {size:.0f} MiB, above {bucket}."
        message += "" if fatal else " The first weight sync fails where the driver is older than 25.3.RC1."
        fix = set_to(bucket.name, [math.ceil(size / 1024) * 1024])
        context.report(
            "error" if fatal else "warning", "weight-bucket", message, context.blame(bucket, context.check.model()), fix
        )


def sampling_is_possible(context: RuleContext) -> None:
    temperature, sampled = context.number(ROLLOUT + "temperature"), context.setting(ROLLOUT + "val_kwargs.do_sample")
    if temperature.value == 0 and sampled.value:
        message = f"verl refuses sampled validation while {temperature.name} is 0."
        context.error(
            "temperature", message, context.blame(temperature, sampled), "Raise the temperature; 1.0 is usual."
        )


def lora_rank_fits(context: RuleContext) -> None:
    rank = context.number(MODEL + ("lora.rank" if context[MODEL + "lora.rank"] else "lora_rank"))
    if rank.value > _LARGEST_LORA_RANK and context[ROLLOUT + "name"] == "vllm" and not context[MODEL + "lora.merge"]:
        context.error(
            "bad-range", f"{rank} is more than vLLM serves.", rank.where, f"Use at most {_LARGEST_LORA_RANK}."
        )


def routing_replay_is_whole(context: RuleContext) -> None:
    mode = context.setting(ACTOR + ("veomni." if context.release.backend == "veomni" else "") + "router_replay.mode")
    recorded, shape = context.setting(ROLLOUT + "enable_rollout_routing_replay"), context.check.shape()
    if mode.value not in ("R2", "R3") and not recorded.value:
        return
    where, vllm = context.blame(mode, recorded), context.check.stack.versions.get("vllm", "0")
    oldest = "0.22" if context.release.since("0.9.0") else "0.18"  # vllm-ascend 0.13 cannot return the experts
    if shape and not shape.experts:
        context.error(
            "routing-replay", f"{shape.name} has no experts whose routing could be replayed.", where, "Turn it off."
        )
    elif context.fsdp:
        context.error(
            "routing-replay", "verl's FSDP engine cannot replay routing.", where, "Set model_engine to megatron."
        )
    elif (mode.value == "R3") != bool(recorded.value):
        message = f"Mode R3 replays what the rollout records, but the recipe has {mode} and {recorded}."
        context.error("routing-replay", message, where, "Set the mode to R3 and the switch to true, or turn both off.")
    elif recorded.value and not at_least(vllm, oldest) and context.recipe.accelerator.is_ascend:
        context.error(
            "routing-replay",
            f"{context.verl} records routing with vLLM {oldest} or later, not {vllm}.",
            where,
            "Use a newer stack.",
        )
    elif mode.value == "R2" and context.on("algorithm.rollout_correction.bypass_mode"):
        message = "Mode R2 records routing while old log-probs are recomputed, which bypass_mode skips."
        context.error(
            "routing-replay",
            message,
            context.blame(mode, "algorithm.rollout_correction.bypass_mode"),
            "Use R3, or no bypass.",
        )


def suits_ascend(context: RuleContext) -> None:
    if not context.recipe.accelerator.is_ascend:
        return
    for key, given in context.given.items():
        if key.endswith("dtype") and given.value in ("float16", "fp16", "half"):
            message = f"{given.written} is {given.value}; on NPUs, users report NaN in the rollout's log-probs with it."
            context.warning("float16", message, given.where, "Use bfloat16 for the actor and the rollout.")
        if key.endswith(".weight_nz_mode") and given.value:
            message = f"With {given.written} at {given.value}, the engine's weights miss the weight sync."
            context.error("nz-weights", message, given.where, "Set it to 0.")
    queue = variables(context.recipe).get("TASK_QUEUE_ENABLE")
    if queue and queue.value == "2" and not context.on(ROLLOUT + "enforce_eager"):
        fix = f"Set it to 1, or {ROLLOUT}enforce_eager to true."
        context.warning("task-queue", f"{queue} does not work with the engine's graph mode.", queue.where, fix)


def allocator_lets_engine_sleep(context: RuleContext) -> None:
    allocator = variables(context.recipe).get(
        f"PYTORCH_{'CUDA' if context.recipe.chip == 'cuda' else 'NPU'}_ALLOC_CONF"
    )
    sleeps = context[ROLLOUT + "name"] == "vllm" and context[ROLLOUT + "enable_sleep_mode"] is not False
    if allocator and sleeps and re.search(r"expandable_segments\s*:\s*True", allocator.value):
        message = f"vLLM's sleep mode refuses expandable segments, which {allocator.name} turns on."
        context.error(
            "allocator-sleep", message, allocator.where, "Remove it: verl turns them on by itself while it trains."
        )


RULES = (
    engine_is_named,
    replicas_fit,
    context_within_positions,
    samples_fit_context,
    prefill_fits,
    largest_tensor_fits_bucket,
    sampling_is_possible,
    lora_rank_fits,
    routing_replay_is_whole,
    suits_ascend,
    allocator_lets_engine_sleep,
)
