"""Which of verl's models are on a device in each phase."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cairn.checks.context import Phase, Term
from cairn.checks.memory import Engine, check_phases, engine_phase
from cairn.checks.training_memory import (
    TrainingState,
    fsdp_state,
    largest,
    log_prob_phase,
    megatron_state,
    start_phase,
    update_phase,
)
from cairn.inputs.shape import Shape
from cairn.sizes import GIB
from cairn.trainers.verl.rules.context import RuleContext, Unknown
from cairn.trainers.verl.rules.distillation import teachers
from cairn.trainers.verl.rules.passes import work
from cairn.trainers.verl.rules.rollout import context_length
from cairn.trainers.verl.settings import ACTOR, BUCKET, CRITIC, REF, REWARD_MODEL, ROLLOUT

OPTIMIZER = "optim.override_optimizer_config."
_FULL_WIDTH = ("fp32", "float32")


@dataclass(frozen=True)
class _Waiting:
    """A model while another one works."""

    weights: Sequence[Term] = ()
    gradients: Sequence[Term] = ()
    optimizer: Sequence[Term] = ()
    on_host: float = 0

    @property
    def terms(self) -> list[Term]:
        return [*self.weights, *self.gradients, *self.optimizer]


def backend_section(context: RuleContext, role: str) -> str:
    return f"{role}megatron." if context.megatron else context.fsdp_section(role)


def _gradient_bytes(context: RuleContext, role: str) -> int:
    in_fp32 = context[role + "megatron.override_ddp_config.grad_reduce_in_fp32"]
    if in_fp32 is None and context[role + "optim.use_precision_aware_optimizer"]:
        in_fp32 = context[role + "optim.main_grads_dtype"] in (None, *_FULL_WIDTH)
    return 2 if in_fp32 is False else 4


def _training_state(context: RuleContext, shape: Shape, role: str) -> TrainingState:
    lora = context.has_lora(role)
    context.data_parallel(role)  # sizes that do not divide have no estimate
    if context.megatron:
        fraction = context.setting(role + OPTIMIZER + "optimizer_offload_fraction").value
        on_cpu = context.on(role + OPTIMIZER + "optimizer_cpu_offload")
        state = megatron_state(
            shape,
            context.layout(role),
            offloaded=(1 if fraction is None else fraction) if on_cpu else 0,
            distributed=context.on(f"{role}megatron.use_distributed_optimizer"),
            lora=lora,
            gradient_bytes=_gradient_bytes(context, role),
        )
    else:
        section, world = context.fsdp_section(role), context.world
        size, version = context.number(section + "fsdp_size"), 2 if context[role + "strategy"] == "fsdp2" else 1
        state = fsdp_state(
            shape,
            size if 0 < size.value < world.value else world,
            version=version,
            weight_bytes=4 if context[section + "model_dtype"] in (None, *_FULL_WIDTH) else 2,
            lora=lora,
            on_cpu=version == 2 and context.on(section + "offload_policy"),
        )
    # Another optimizer, or Adam in fewer bits, may need less.
    tuned = any(".exp_avg" in key for key in context.given)
    if tuned or str(context[role + "optim.optimizer"]).lower() not in ("adam", "adamw"):
        state = replace(state, optimizer=replace(state.optimizer, certain=False))
    return state


def _waiting(context: RuleContext, state: TrainingState, role: str, name: str) -> _Waiting:
    def kept(term: Term, size: float, switch: str) -> list[Term]:
        setting = context.setting(backend_section(context, role) + switch)
        return [] if setting.value else [Term(f"{name}'s {term.name}", size, f"turn on {setting.name}", (setting,))]

    weights = kept(state.weights, state.weights.size, "param_offload")
    optimizer = kept(state.optimizer, state.optimizer.size, "optimizer_offload")
    # Megatron keeps its gradient buffer with the weights, and frees it when it offloads them.
    gradients = kept(state.gradients, state.gradients.size * context.megatron, "param_offload")
    on_host = state.on_host + state.weights.size * (not weights) + state.optimizer.size * (not optimizer)
    return _Waiting(weights, gradients, optimizer, on_host)


def _waiting_reference(context: RuleContext, state: TrainingState) -> _Waiting:
    if not context.uses_reference or state.is_frozen:  # with LoRA the actor is its own reference
        return _Waiting()
    if context.fsdp or (switch := context.setting(REF + "megatron.param_offload")).value:  # FSDP always offloads it
        return _Waiting(on_host=state.forward_only)
    return _Waiting([Term("reference", state.forward_only, f"turn on {switch.name}", (switch,))])


def engines(context: RuleContext) -> dict[str, tuple[str, str]]:
    """Return each engine's section and the role of its model, by the name of its phase."""
    if context.is_sft:
        return {}
    found = {"rollout": (ROLLOUT, "model")}
    if context[REWARD_MODEL + "enable"]:
        found["reward model"] = (REWARD_MODEL + "rollout.", "reward")
    return found | {role: (section + "inference.", role) for role, section in teachers(context).items()}


def _engine_phase(context: RuleContext, name: str, beside: Sequence[Term] = ()) -> Phase | None:
    section, role = engines(context)[name]
    if not context.check.shape(role):
        return None
    tp, ep = context.size(section + "tensor_model_parallel_size"), context.size(section + "expert_parallel_size")
    passed_on = section + "engine_kwargs.vllm."
    length = context.setting(passed_on + "max_model_len")
    engine = Engine(
        tp=tp,
        utilization=context.number(section + "gpu_memory_utilization"),
        context=length if type(length.value) is int else context_length(context, section, role),
        role=role,
        expert_split=max(ep.value // tp.value, 1),
        quantized=any(
            context[key] for key in (section + "quantization", passed_on + "quantization", passed_on + "kv_cache_dtype")
        ),
        needs_whole_context=context[section + "name"] == "vllm",
    )
    return engine_phase(context.check, engine, name, beside)


def shares_devices(context: RuleContext, name: str) -> bool:
    """Tell whether an engine runs on the training devices."""
    if name == "rollout":
        return not context.rollout_pool or context.uses_v1  # v1 also generates on the training devices
    return name == "reward model" and not context[REWARD_MODEL + "enable_resource_pool"]


def _engine_phases(context: RuleContext, waiting: Sequence[Term]) -> tuple[dict[str, Phase], dict[str, Term]]:
    """Return each engine's phase, and what those that never sleep keep on the training devices."""
    phases, awake = {}, {}
    for name, (section, _) in engines(context).items():
        is_shared = shares_devices(context, name)
        if phase := _engine_phase(context, name, waiting if is_shared else ()):
            phases[name] = phase
            if is_shared and phase.engine and not (sleeps := context.setting(section + "free_cache_engine")).value:
                awake[name] = Term(f"{name} engine", phase.engine.taken, f"turn on {sleeps.name}", (sleeps,))
    for name, phase in phases.items():
        others = [term for other, term in awake.items() if other != name and shares_devices(context, name)]
        phases[name] = replace(phase, terms=(*phase.terms, *others))
    return phases, awake


def _sync_phase(context: RuleContext, shape: Shape, state: TrainingState, beside: Sequence[Term]) -> Phase:
    bucket = context.size(BUCKET, optional=True)
    size = (bucket.value or 0) * GIB / 1024 + 2 * shape.embedding
    return Phase(
        "weight sync", (state.weights, Term("weights in transit", size, f"lower {bucket.name}", (bucket,)), *beside)
    )


def _rl_phases(context: RuleContext, shape: Shape) -> list[Phase | None]:
    state = _training_state(context, shape, ACTOR)
    actor, reference = _waiting(context, state, ACTOR, "actor"), _waiting_reference(context, state)
    critic_shape = context.uses_critic and (context.check.shape("critic") or shape)
    critic_state = critic_shape and _training_state(context, critic_shape, CRITIC)
    critic = _waiting(context, critic_state, CRITIC, "critic") if critic_state else _Waiting()
    served, awake = _engine_phases(context, [*actor.terms, *reference.terms, *critic.terms])
    others, idle = [*reference.terms, *critic.terms, *awake.values()], [*actor.gradients, *actor.optimizer]
    asleep = {name: p.terms[0] for name, p in served.items() if shares_devices(context, name) and name not in awake}
    woken = [replace(asleep["rollout"], name="engine's weights")] if "rollout" in asleep else []

    start = start_phase(state, reference.terms)
    if critic_state:
        start = largest(start, start_phase(critic_state, [*actor.weights, *actor.gradients, *reference.terms]))
    phases: list[Phase | None] = [start, _sync_phase(context, shape, state, [*woken, *idle, *others]), *served.values()]
    if not context.evaluates_only:
        forward = []
        if not context["algorithm.rollout_correction.bypass_mode"]:
            forward.append(log_prob_phase(shape, state, work(context, ROLLOUT), [*idle, *others]))
        if context.uses_reference:
            loaded = replace(state.weights, name="reference", size=state.forward_only * context.megatron, certain=False)
            own = state if state.is_frozen else replace(state, weights=loaded)
            beside = [*(idle if state.is_frozen else actor.terms), *critic.terms, *awake.values()]
            forward.append(log_prob_phase(shape, own, work(context, REF), beside))
        phases += [largest(*forward) if forward else None, update_phase(shape, state, work(context, ACTOR), others)]
        if critic_shape and critic_state:
            beside = [*actor.terms, *reference.terms, *awake.values()]
            phases.append(update_phase(critic_shape, critic_state, work(context, CRITIC), beside, "critic update"))

    # On NPUs a sleeping engine moves its weights to the host; on GPUs it drops them.
    parked = sum(term.size for term in asleep.values()) * context.recipe.accelerator.is_ascend
    per_node, spread = context.training_pool.devices, "use more nodes, or offload less"
    host = (
        Term("offloaded actor", actor.on_host * per_node, spread),
        Term("other offloaded models", (reference.on_host + critic.on_host) * per_node, spread),
        Term("sleeping engines", parked * per_node, f"raise {ROLLOUT}tensor_model_parallel_size"),
    )
    return [*phases, Phase("host", host, on_host=True)]


def _sft_phases(context: RuleContext, shape: Shape) -> list[Phase | None]:
    state = _training_state(context, shape, ACTOR)
    host = Term("optimizer", state.on_host * context.training_pool.devices, "use more nodes")
    return [start_phase(state), update_phase(shape, state, work(context, ACTOR)), Phase("host", (host,), on_host=True)]


def phases(context: RuleContext, shape: Shape) -> list[Phase | None]:
    return (_sft_phases if context.is_sft else _rl_phases)(context, shape)


def memory_suffices(context: RuleContext) -> None:
    check = context.check
    try:
        if shape := check.shape():
            check_phases(check, phases(context, shape))
            return
    except Unknown:
        check.skipped.append("training memory: it depends on settings that are invalid, or that Cairn has no rules for")
    check_phases(check, [_engine_phase(context, name) for name in engines(context) if name != "rollout"])


RULES = (memory_suffices,)
