"""How many tokens a model takes in one pass, and how many copies of their logits each release makes."""

from __future__ import annotations

import math

from cairn.checks.context import Setting
from cairn.checks.training_memory import Work
from cairn.trainers.verl.rules.context import RuleContext
from cairn.trainers.verl.settings import ACTOR, CRITIC, MODEL, REF, ROLLOUT

_CHUNK, _FUSED_CHUNK = 2048, 512  # tokens
TRANSFORMER = "megatron.override_transformer_config."


def _role_of(section: str) -> str:
    return ACTOR if section == ROLLOUT else section


def pass_size(context: RuleContext, section: str) -> tuple[str, bool]:
    """Return the key that sizes a pass, and whether it counts tokens. ROLLOUT stands for the actor's log-probs."""
    trains = section in (ACTOR, CRITIC)
    is_dynamic = context.on(section + ("use_dynamic_bsz" if trains else "log_prob_use_dynamic_bsz"))
    name = "max_token_len_per_gpu" if is_dynamic else "micro_batch_size_per_gpu"
    return section + ("ppo_" if trains else "log_prob_") + name, is_dynamic


def longest_sample(context: RuleContext) -> int:
    return int((context.size("data.max_length") if context.is_sft else context.longest).value)


def samples_at_once(context: RuleContext, section: str) -> int:
    """Count the samples, over all ranks, that are cut into passes together."""
    if context.is_sft:
        return int(context.size("data.train_batch_size").value)
    prompts = context.size(section + "ppo_mini_batch_size" if section in (ACTOR, CRITIC) else context.prompts_key)
    return int(prompts.value * context.size(ROLLOUT + "n").value)


def recomputes(context: RuleContext, role: str) -> bool:
    if context.megatron:
        return bool(context[role + TRANSFORMER + "recompute_granularity"] == "full")
    return context.on(("critic.model." if role == CRITIC else MODEL) + "enable_gradient_checkpointing")


def chunking_key(context: RuleContext) -> str | None:
    """Return the switch that computes the entropy in chunks, where the release heeds one."""
    if context.megatron:
        return ACTOR + "entropy_from_logits_with_chunking" if context.release.since("0.9.0") else None
    return ACTOR + "fsdp_config.entropy_from_logits_with_chunking" if context[MODEL + "use_remove_padding"] else None


def update_has_entropy(context: RuleContext) -> bool:
    return any(context[ACTOR + name] for name in ("entropy_coeff", "calculate_entropy"))


def _fsdp_logit_bytes(context: RuleContext, *, backward: bool, entropy: float) -> float:
    # tests/checks/test_traced_memory.py holds these to a trace.
    on_npu, in_place = context.recipe.accelerator.is_ascend, not context.release.since("0.9.0")
    if not on_npu and context[ACTOR + "fsdp_config.use_torch_compile"]:
        entropy = 0  # it is compiled into one kernel
    cross_entropy = 2 * on_npu  # Ascend's keeps log-probabilities as large as the logits
    is_undivided = context.release.since("0.9.1") and context[ROLLOUT + "temperature"] == 1
    copy = 0 if in_place or is_undivided else 2  # for the division by the temperature
    if backward:
        # Dividing a view in place costs autograd two copies. The entropy's softmax is kept in fp32.
        return 10 + 20 * entropy if entropy else 2 + cross_entropy + copy + 4 * in_place
    return 2 + copy + max(12 * entropy, cross_entropy)


def _logit_bytes(context: RuleContext, section: str, tokens: int) -> tuple[float, str]:
    """Return the bytes for each logit, and how to need fewer."""
    if section == CRITIC:
        return 0, ""
    if context.on(MODEL + "use_fused_kernels"):
        return 20 * min(1, _FUSED_CHUNK / tokens), ""
    backward, key = section == ACTOR, chunking_key(context)
    wanted = update_has_entropy(context) if backward else section != REF
    chunk = context.count(key.replace("with_chunking", "chunk_size"), _CHUNK) if key and context[key] else tokens
    entropy = wanted * min(1, chunk / tokens)  # the share of the tokens whose entropy is computed at once
    fix = f"turn on {context.name(key)}" if key and entropy == 1 and tokens > _CHUNK and not context[key] else ""
    if context.fsdp:
        return _fsdp_logit_bytes(context, backward=backward, entropy=entropy), fix
    # Megatron's logits are in fp32, and so is their gradient. The entropy takes a clone, a softmax and a product.
    return (12 + 4 * entropy, "") if backward and entropy else (8 + 8 * entropy, fix)


def _fuses_layers(context: RuleContext, role: str) -> bool:
    # The bridges fuse the activation of experts only, and MindSpeed's fused kernels are off by default.
    shape, switches = context.check.shape(), ("bias_activation_fusion", "use_fused_swiglu")
    return context.fsdp or bool(shape and shape.experts) or any(context[role + TRANSFORMER + name] for name in switches)


def work(context: RuleContext, section: str) -> Work:
    role, (key, is_dynamic), longest = _role_of(section), pass_size(context, section), longest_sample(context)
    setting: Setting = context.size(key)
    split = context.sequence_split(role).value
    samples = math.ceil(samples_at_once(context, section) / context.data_parallel(role).value)
    whole = math.ceil(samples * longest / split)
    tokens = min(whole, setting.value if is_dynamic else math.ceil(setting.value * longest / split))
    logit_bytes, fix = _logit_bytes(context, section, tokens)
    prompt = context.count("data.max_prompt_length", longest)
    return Work(
        tokens,
        setting,
        logit_bytes,
        recompute=role == REF or recomputes(context, role),
        accumulates=tokens < whole,
        image_tokens=tokens * split * prompt / longest,  # each device sees a sequence's whole images
        fused_layers=_fuses_layers(context, role),
        logits_fix=fix,
    )
