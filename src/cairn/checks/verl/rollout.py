"""The inference engine: its sizes, its lengths, and how it gets its weights."""

from __future__ import annotations

import math
import re

from cairn.checks.engine import check_engine_heads, splits_heads
from cairn.checks.environment import variables
from cairn.checks.inspection import Knob, divisors, nearest, set_to
from cairn.checks.verl.job import Job, Unknown
from cairn.trainers.verl.release import release_order
from cairn.trainers.verl.settings import ACTOR, MODEL, ROLLOUT

_MIB = 2**20
_LARGEST_LORA_RANK = 512


def replica_size(job: Job, section: str) -> int:
    names = ("tensor_model_parallel_size", "data_parallel_size", "pipeline_model_parallel_size")
    return math.prod(job.count(section + name) for name in names)


def check_replicas(job: Job, section: str, pool: Knob, role: str) -> None:
    """The sizes of one model's engines, which share `pool`."""
    tp, dp, ep = (job.size(f"{section}{name}_parallel_size") for name in ("tensor_model", "data", "expert"))
    pp, shape = job.size(section + "pipeline_model_parallel_size", optional=True), job.inspection.shape(role)
    if (pp.value or 1) > 1:
        job.error(
            "rollout-split", f"verl's engines have no pipeline stages, but {pp} asks for them.", pp.where, "Remove it."
        )
    elif pool.value % (tp.value * dp.value):
        size = f"{tp} x {dp} = {tp.value * dp.value}" if dp.value > 1 else f"{tp}{'' if tp.where else ', the default'}"
        fitting = [d for d in divisors(pool.value) if pool.value % (d * dp.value) == 0 and splits_heads(shape, d)]
        fix = set_to(tp.name, nearest(tp.value, bool, fitting), f"Lower {dp.name}.")
        job.error("rollout-split", f"{pool.value} {pool.name} do not divide by {size}.", job.blame(tp, dp, pool), fix)
    else:
        check_engine_heads(job.inspection, tp, pool.value, role)
    if ep.value > 1 and ep.value != tp.value * dp.value and job[section + "name"] != "trtllm":
        message = f"{ep} must be 1, or TP {tp.value} x DP {dp.value} = {tp.value * dp.value}."
        job.error("rollout-split", message, job.blame(ep, tp, dp), set_to(ep.name, sorted({1, tp.value * dp.value})))
    elif ep.value > 1 and shape and not shape.experts:
        job.error("rollout-split", f"{shape.name} has no experts for {ep}.", job.blame(ep), set_to(ep.name, [1]))


def engine_is_named(job: Job) -> None:
    name, stack = job.knob(ROLLOUT + "name"), job.inspection.stack
    if name.value is None:
        job.error("rollout-engine", f"{name.name} has no default.", job.blame(name), "Set it to vllm.")
    elif name.value in job.release.choices["engine"] and name.value not in stack.versions and job.recipe.chip != "cuda":
        message = f"This stack's image has vLLM, and no {name.value}."
        job.warning("rollout-engine", message, name.where, f"Set {name.name} to vllm, or run your own image.")


def replicas_fit(job: Job) -> None:
    check_replicas(job, ROLLOUT, job.world, "model")
    tp, dp = job.size(ROLLOUT + "tensor_model_parallel_size"), job.size(ROLLOUT + "data_parallel_size")
    if dp.value > 1 and (per_node := job.training_pool.devices) % tp.value:
        message = f"With {dp}, a node's {per_node} devices must divide by {tp}."
        job.error(
            "rollout-split", message, job.blame(tp, dp), set_to(tp.name, nearest(tp.value, bool, divisors(per_node)))
        )


def _positions(job: Job, role: str) -> Knob:
    shape = job.inspection.shape(role)
    if not shape or not shape.positions:
        raise Unknown
    return Knob(shape.positions, f"the position limit of {shape.name}", job.inspection.model(role).where)


def context_length(job: Job, section: str, role: str) -> Knob:
    """The longest sequence that the engine is started for."""
    asked = job.size(section + "max_model_len", optional=True)
    if asked.value and job.release.since("0.7.1"):
        return asked
    positions = _positions(job, role)
    return Knob(positions.value, asked.name, asked.where or positions.where)


def check_position_limit(job: Job, section: str, role: str) -> None:
    context, positions = context_length(job, section, role), _positions(job, role)
    if context.value > positions.value:
        fix = f"Set {context.name} to at most {positions.value}."
        job.error("context-length", f"{context} is above {positions}.", job.blame(context, positions), fix)


def context_within_positions(job: Job) -> None:
    check_position_limit(job, ROLLOUT, "model")


def samples_fit_context(job: Job) -> None:
    longest, prompt, limit = job.longest, job.size("data.max_prompt_length"), context_length(job, ROLLOUT, "model")
    fix = f"Set {limit.name} to {longest.value}, or shorten the lengths."
    try:
        positions = _positions(job, "model")
        if positions.value < longest.value:
            limit = min(positions, limit, key=lambda knob: knob.value)
            fix = f"Keep data.max_prompt_length + data.max_response_length within {positions.value}."
    except Unknown:
        pass
    if prompt.value >= limit.value:
        job.error(
            "context-length", f"{prompt} leaves no room for a response in {limit}.", job.blame(prompt, limit), fix
        )
    elif longest.value > limit.value:
        message = f"{longest.name} is above {limit}, so long responses are cut short."
        job.warning("context-length", message, job.blame(longest, limit), fix)


def prefill_fits(job: Job) -> None:
    chunked, budget = job.knob(ROLLOUT + "enable_chunked_prefill"), job.size(ROLLOUT + "max_num_batched_tokens")
    context = context_length(job, ROLLOUT, "model")
    if not chunked.value and budget.value < context.value and job.release.since("0.9.1"):
        message = f"Without chunked prefill, verl raises {budget} to the engine's context of {context.value} tokens."
        fix = f"Set {context.name} and {budget.name} to {job.longest.value}, or turn chunked prefill on."
        job.warning("prefill-budget", message, job.blame(chunked, budget, context), fix)


def weight_bytes(job: Job) -> int:
    """Of the weights as the trainer holds them."""
    return 4 if job.fsdp and job[ACTOR + "fsdp_config.model_dtype"] in ("fp32", "float32") else 2


def largest_tensor_fits_bucket(job: Job) -> None:
    bucket, shape = job.size(ROLLOUT + "checkpoint_engine.update_weights_bucket_megabytes"), job.inspection.shape()
    # From 0.8.0 only the path through shared memory has the limit, and a GPU never takes it.
    fatal = not job.release.since("0.8.0")
    if not shape or not job.release.since("0.7.1") or (job.recipe.chip == "cuda" and not fatal):
        return
    size = shape.embedding * weight_bytes(job) / _MIB
    if size > bucket.value:
        product = f"{shape.vocabulary} x {shape.hidden} x {weight_bytes(job)} bytes"
        message = f"The embedding is {product} = {size:.0f} MiB, above {bucket}."
        message += "" if fatal else " The first weight sync fails where the driver is older than 25.3.RC1."
        fix = set_to(bucket.name, [math.ceil(size / 1024) * 1024])
        job.report(
            "error" if fatal else "warning", "weight-bucket", message, job.blame(bucket, job.inspection.model()), fix
        )


def sampling_is_possible(job: Job) -> None:
    temperature, sampled = job.number(ROLLOUT + "temperature"), job.knob(ROLLOUT + "val_kwargs.do_sample")
    if temperature.value == 0 and sampled.value:
        message = f"verl refuses sampled validation while {temperature.name} is 0."
        job.error("temperature", message, job.blame(temperature, sampled), "Raise the temperature; 1.0 is usual.")


def lora_rank_fits(job: Job) -> None:
    rank = job.number(MODEL + ("lora.rank" if job[MODEL + "lora.rank"] else "lora_rank"))
    if rank.value > _LARGEST_LORA_RANK and job[ROLLOUT + "name"] == "vllm" and not job[MODEL + "lora.merge"]:
        job.error("bad-range", f"{rank} is more than vLLM serves.", rank.where, f"Use at most {_LARGEST_LORA_RANK}.")


def routing_replay_is_whole(job: Job) -> None:
    mode = job.knob(ACTOR + ("veomni." if job.release.engine == "veomni" else "") + "router_replay.mode")
    recorded, shape = job.knob(ROLLOUT + "enable_rollout_routing_replay"), job.inspection.shape()
    if mode.value not in ("R2", "R3") and not recorded.value:
        return
    where, vllm = job.blame(mode, recorded), job.inspection.stack.versions.get("vllm", "0")
    if shape and not shape.experts:
        job.error(
            "routing-replay", f"{shape.name} has no experts whose routing could be replayed.", where, "Turn it off."
        )
    elif job.fsdp:
        job.error("routing-replay", "verl's FSDP engine cannot replay routing.", where, "Set model_engine to megatron.")
    elif (mode.value == "R3") != bool(recorded.value):
        message = f"Mode R3 replays what the rollout records, but the recipe has {mode} and {recorded}."
        job.error("routing-replay", message, where, "Set the mode to R3 and the switch to true, or turn both off.")
    elif recorded.value and job.release.since("0.9.0") and release_order(vllm) < (0, 22) and job.recipe.chip != "cuda":
        job.error(
            "routing-replay",
            f"{job.verl} records routing with vLLM 0.22 or later, not {vllm}.",
            where,
            "Use a newer stack.",
        )
    elif mode.value == "R2" and job.on("algorithm.rollout_correction.bypass_mode"):
        message = "Mode R2 records routing while old log-probs are recomputed, which bypass_mode skips."
        job.error(
            "routing-replay",
            message,
            job.blame(mode, "algorithm.rollout_correction.bypass_mode"),
            "Use R3, or no bypass.",
        )


def suits_ascend(job: Job) -> None:
    if job.recipe.chip == "cuda":
        return
    for key, given in job.given.items():
        if key.endswith("dtype") and given.value in ("float16", "fp16", "half"):
            message = f"{given.written} is {given.value}; on NPUs, users report NaN in the rollout's log-probs with it."
            job.warning("float16", message, given.where, "Use bfloat16 for the actor and the rollout.")
        if key.endswith(".weight_nz_mode") and given.value:
            message = f"With {given.written} at {given.value}, the engine's weights miss the weight sync."
            job.error("nz-weights", message, given.where, "Set it to 0.")
    queue = variables(job.recipe).get("TASK_QUEUE_ENABLE")
    if queue and queue.value == "2" and not job.on(ROLLOUT + "enforce_eager"):
        fix = f"Set it to 1, or {ROLLOUT}enforce_eager to true."
        job.warning("task-queue", f"{queue} does not work with the engine's graph mode.", queue.where, fix)


def allocator_lets_engine_sleep(job: Job) -> None:
    allocator = variables(job.recipe).get(f"PYTORCH_{'CUDA' if job.recipe.chip == 'cuda' else 'NPU'}_ALLOC_CONF")
    sleeps = job[ROLLOUT + "name"] == "vllm" and job[ROLLOUT + "enable_sleep_mode"] is not False
    if allocator and sleeps and re.search(r"expandable_segments\s*:\s*True", allocator.value):
        message = f"vLLM's sleep mode refuses expandable segments, which {allocator.name} turns on."
        job.error(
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
