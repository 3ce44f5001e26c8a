"""verl's settings as inputs of the memory estimate."""

from __future__ import annotations

from dataclasses import replace

from cairn.checks.inspection import Knob
from cairn.checks.memory import (
    Engine,
    Phase,
    State,
    Term,
    Work,
    check_phases,
    engine_phase,
    fsdp_state,
    log_prob_phase,
    megatron_state,
    update_phase,
)
from cairn.checks.shape import Shape
from cairn.checks.verl.distillation import teachers
from cairn.checks.verl.job import Job, Unknown
from cairn.checks.verl.rollout import context_length, weight_bytes
from cairn.trainers.verl.settings import ACTOR, MODEL, REF, ROLLOUT


def _section(job: Job, role: str) -> str:
    return f"{role}megatron." if job.megatron else job.fsdp_section(role)


def _state(job: Job, shape: Shape, role: str) -> State:
    lora = role == ACTOR and bool(job[MODEL + "lora_rank"] or job[MODEL + "lora.rank"])
    job.data_parallel(role)  # sizes that do not divide have no estimate
    if job.megatron:
        options = role + "optim.override_optimizer_config."
        fraction = job.knob(options + "optimizer_offload_fraction").value
        offloaded = (1 if fraction is None else fraction) * job.on(options + "optimizer_cpu_offload")
        distributed = job.on(f"{role}megatron.use_distributed_optimizer")
        state = megatron_state(shape, job.layout(role), offloaded=offloaded, distributed=distributed, lora=lora)
    else:
        section, world = job.fsdp_section(role), job.world
        size = job.number(section + "fsdp_size")
        on_cpu = job[role + "strategy"] == "fsdp2" and job.on(section + "offload_policy")
        shards = size if 0 < size.value < world.value else world
        state = fsdp_state(shape, shards, weight_bytes=weight_bytes(job), lora=lora, on_cpu=on_cpu)
    # Another optimizer, or Adam in fewer bits, may need less.
    tuned = any(".override_optimizer_config.exp_avg" in key or ".optim.exp_avg" in key for key in job.given)
    if tuned or str(job[role + "optim.optimizer"]).lower() not in ("adam", "adamw"):
        state = replace(state, optimizer=replace(state.optimizer, certain=False))
    return state


def _work(job: Job, section: str, prefix: str) -> Work:
    split = job.sequence_split().value
    if job.on(section + ("use_dynamic_bsz" if section == ACTOR else "log_prob_use_dynamic_bsz")):
        knob = job.size(f"{section}{prefix}max_token_len_per_gpu")
        prompts = job.size(ACTOR + "ppo_mini_batch_size" if section == ACTOR else job.prompts_key).value
        samples = -(-prompts * job.size(ROLLOUT + "n").value // job.data_parallel().value)
        tokens = min(knob.value, samples * job.longest.value // split)
    else:
        knob = job.size(f"{section}{prefix}micro_batch_size_per_gpu")
        tokens = knob.value * job.longest.value // split
    if job.megatron:
        recompute = job[ACTOR + "megatron.override_transformer_config.recompute_granularity"] == "full"
    else:
        recompute = job.on(MODEL + "enable_gradient_checkpointing")
    return Work(tokens, knob, recompute, fused_logits=job.on(MODEL + "use_fused_kernels"))


def _between_phases(job: Job, state: State, role: str, name: str) -> tuple[list[Term], float]:
    """What of a trained model stays on the device while it waits, and how much waits on the host."""
    section = _section(job, role)
    parts = {"param_offload": state.weights.size, "optimizer_offload": state.optimizer.size}
    # Megatron keeps its gradient buffer with the weights, and frees it when it offloads them.
    freed = state.gradients.size * job.megatron
    parts["param_offload"] += freed
    kept = [
        Term(
            f"{name}'s {'weights' if switch == 'param_offload' else 'optimizer'}",
            size,
            f"turn on {section}{switch}",
            (job.knob(section + switch),),
        )
        for switch, size in parts.items()
        if not job.on(section + switch)
    ]
    offloaded = sum(parts.values()) - sum(term.size for term in kept) - freed * job.on(section + "param_offload")
    return kept, state.on_host + offloaded


def _engine(job: Job, section: str, role: str) -> Engine:
    tp, ep = job.size(section + "tensor_model_parallel_size"), job.size(section + "expert_parallel_size")
    passed_on = section + "engine_kwargs.vllm."
    context = job.knob(passed_on + "max_model_len")
    return Engine(
        tp=tp,
        utilization=job.number(section + "gpu_memory_utilization"),
        context=context if type(context.value) is int else context_length(job, section, role),
        role=role,
        expert_split=max(ep.value // tp.value, 1),
        quantized=any(
            job[key] for key in (section + "quantization", passed_on + "quantization", passed_on + "kv_cache_dtype")
        ),
        needs_whole_context=job[section + "name"] == "vllm",
    )


def _other_models(job: Job, shape: Shape, state: State) -> tuple[list[Term], float]:
    """The reference and the critic, while the actor works."""
    kept: list[Term] = []
    on_host = 0.0
    if job.uses_reference and state.gradients.size:  # with LoRA the actor is its own reference
        switch = job.knob(REF + "megatron.param_offload") if job.megatron else Knob(True, "")  # FSDP always offloads it
        on_host += state.forward_only * bool(switch.value)
        kept += [] if switch.value else [Term("reference", state.forward_only, f"turn on {switch.name}", (switch,))]
    if job.uses_critic:
        critic = _state(job, job.inspection.shape("critic") or shape, "critic.")
        terms, waiting = _between_phases(job, critic, "critic.", "critic")
        kept, on_host = kept + terms, on_host + waiting
    return kept, on_host


def _training_phases(job: Job, shape: Shape) -> list[Phase | None]:
    state = _state(job, shape, ACTOR)
    waiting, on_host = _between_phases(job, state, ACTOR, "actor")
    others, others_on_host = _other_models(job, shape, state)
    rollout = engine_phase(job.inspection, _engine(job, ROLLOUT, "model"), beside=[*waiting, *others])
    engine_weights, per_node = rollout.terms[0].size if rollout else 0, job.training_pool.devices
    awake = job.knob(ROLLOUT + "free_cache_engine")
    if rollout and not awake.value:
        others.append(Term("rollout engine", engine_weights + rollout.terms[1].size, f"turn on {awake.name}", (awake,)))
    # On NPUs a sleeping engine moves its weights to the host; on GPUs it drops them.
    asleep = engine_weights * bool(awake.value) * (job.recipe.chip != "cuda")
    host = (
        Term("offloaded actor", on_host * per_node, "use more nodes, or offload less"),
        Term("other offloaded models", others_on_host * per_node, "use more nodes, or offload less"),
        Term("sleeping engines", asleep * per_node, f"raise {ROLLOUT}tensor_model_parallel_size"),
    )
    idle_optimizer = [term for term in waiting if term.name.endswith("optimizer")]
    return [
        rollout,
        log_prob_phase(shape, state, _work(job, ROLLOUT, "log_prob_"), [*idle_optimizer, *others]),
        update_phase(shape, state, _work(job, ACTOR, "ppo_"), others),
        Phase("host", host, on_host=True),
    ]


def memory_suffices(job: Job) -> None:
    inspection, phases = job.inspection, []
    try:
        if shape := inspection.shape():
            phases = _training_phases(job, shape)
    except Unknown:
        inspection.skipped.append(
            "training memory: it depends on settings that are at fault, or that Cairn has no rules for"
        )
    taught = [
        engine_phase(inspection, _engine(job, at + "inference.", role), role) for role, at in teachers(job).items()
    ]
    check_phases(inspection, [*phases[:-1], *taught, *phases[-1:]])


RULES = (memory_suffices,)
