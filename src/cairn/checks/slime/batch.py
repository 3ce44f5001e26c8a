"""From prompts to updates, and from lengths to the limits that they meet."""

from __future__ import annotations

from cairn.checks.inspection import Knob, divisors, nearest, set_to
from cairn.checks.megatron import Layout
from cairn.checks.slime.subject import Subject

_PROMPTS, _GROUP, _UPDATE = "rollout-batch-size", "n-samples-per-prompt", "global-batch-size"
_STEPS = "num-steps-per-rollout"


def _update_size(subject: Subject, samples: int, product: str) -> int | None:
    size, steps = subject.job.size(_UPDATE), subject.job.size(_STEPS)
    if steps and (steps > samples or size not in (None, samples // steps)):
        message = f"{product} in {steps} steps is {samples // steps} a step" + (f", not {size}." if size else ".")
        fix = f"Remove {_UPDATE} or {_STEPS}." if size else f"Lower {_STEPS} to {samples} or less."
        subject.error("slime-batch", message, (_STEPS, _UPDATE, _PROMPTS, _GROUP), fix)
        return None
    if not (size or steps):
        message = f"Without {_UPDATE}, Megatron updates after every micro-batch, many times a rollout."
        subject.warning("slime-batch", message, (_UPDATE,), f"Set {_UPDATE} to {samples} for one update a rollout.")
    return samples // steps if steps else size


def _check_update(subject: Subject, samples: int, product: str, size: int, replicas: int) -> None:
    dynamic = subject.has("use-dynamic-batch-size")
    micro = 1 if dynamic else subject.job.size("micro-batch-size") or 1
    keys, unit = (_UPDATE, _STEPS, _PROMPTS, _GROUP), replicas * micro
    sizes = nearest(size, lambda candidate: candidate % unit == 0, divisors(samples))
    fix = set_to(_UPDATE, sizes, f"Make {_PROMPTS} x {_GROUP} a multiple of {unit}.")
    if size > samples:
        message = f"A rollout gives {product}, fewer than the {size} of one update: nothing would be trained."
        subject.error("slime-batch", message, keys, fix)
    elif size < replicas:
        message = f"An update of {size} samples leaves some of the {replicas} data-parallel ranks without one."
        subject.error("slime-batch", message, keys, fix)
    elif size % unit and not dynamic:
        message = (
            f"An update of {size} samples does not divide by {replicas} ranks x micro-batch-size {micro} = {unit}."
        )
        subject.error("slime-batch", message, (*keys, "micro-batch-size"), fix)
    elif samples % size:
        message = f"{product} in updates of {size} leave {samples % size} that are generated and thrown away."
        subject.warning("slime-batch-remainder", message, keys, fix)
    elif size % unit:
        message = f"An update of {size} samples cannot be shared evenly by {replicas} data-parallel ranks."
        subject.warning("slime-batch-remainder", message, keys, fix)


def check_batch(subject: Subject, layout: Layout | None) -> None:
    job = subject.job
    prompts, group = job.size(_PROMPTS), job.size(_GROUP)
    if not (prompts and group and subject.sound(_UPDATE, _STEPS)):
        return
    if (drawn := job.size("over-sampling-batch-size")) and drawn < prompts:
        message = f"over-sampling-batch-size ({drawn}) is below {_PROMPTS} ({prompts})."
        subject.error("slime-batch", message, ("over-sampling-batch-size", _PROMPTS), f"Raise it to {prompts} or more.")
    samples, replicas = prompts * group, layout.dp if layout else None
    product = f"{prompts} prompts x {group} = {samples} samples"
    if not (size := _update_size(subject, samples, product)):
        return
    _check_update(subject, samples, product, size, replicas or 1)
    line = f"{product} -> {samples // size} update(s) of {size}"
    subject.inspection.batch.append(
        f"{line} -> {size // replicas} on each of {replicas} data-parallel rank(s)" if replicas else line
    )
    if (size := job.size("rollout-num-gpus-per-engine")) and (engines := job.pools.rollout // size):
        pools = f"{job.pools.actor} devices train; {engines} engine(s) of {size} generate"
        subject.inspection.batch.append(pools + " on the same devices" * job.pools.colocate)


def longest_sample(subject: Subject) -> int | None:
    """In tokens. A prompt counts only where the recipe limits it."""
    job = subject.job
    response, context = job.size("rollout-max-response-len"), job.size("rollout-max-context-len")
    limits = [response and response + (job.size("rollout-max-prompt-len") or 0), context]
    return min(filter(None, limits), default=None)


def context_limit(subject: Subject) -> Knob | None:
    """The longest sequence that the engine takes."""
    flag = "vllm-max-model-len" if subject.trainer == "vime" else "sglang-context-length"
    if subject.job.size(flag):
        return subject.knob(flag)
    shape = subject.inspection.shape()
    unset = subject.job.get(flag) is None
    return (
        Knob(shape.positions, flag, subject.inspection.model().where) if unset and shape and shape.positions else None
    )


def _check_context(subject: Subject, limit: Knob) -> None:
    job, shape = subject.job, subject.inspection.shape()
    stretched = any(map(subject.has, ("vllm-hf-overrides", "sglang-json-model-override-args")))
    stretched |= bool((job.config or {}).get("rope_scaling")) or any("ALLOW" in name for name in job.recipe.env)
    if shape and 0 < shape.positions < limit.value and not stretched:
        message = f"{limit} is above the {shape.positions} positions of {shape.name}; the engine would not start."
        subject.error("slime-context", message, (limit.name, "model"), f"Lower it to {shape.positions} or less.")
    stages = ["rollout", *["eval"] * subject.has("eval-interval")]
    for prompt_flag, response_flag in ((f"{s}-max-prompt-len", f"{s}-max-response-len") for s in stages):
        prompt, response = job.size(prompt_flag), job.size(response_flag)
        if response and response + (prompt or 1) > limit.value:
            asked = f"{prompt_flag} {prompt}" if prompt else "A prompt"
            message = f"{asked} + {response_flag} {response} is more than the engine's {limit.value} tokens."
            fix = f"Lower {response_flag}" + (f", or raise {limit.name}." if job.size(limit.name) else ".")
            subject.warning("slime-context", message, (response_flag, prompt_flag, limit.name), fix)


def check_lengths(subject: Subject) -> None:
    job = subject.job
    prompt, context = job.size("rollout-max-prompt-len"), job.size("rollout-max-context-len")
    if prompt and context and prompt >= context:
        message = f"A prompt of {prompt} tokens leaves no room in rollout-max-context-len ({context})."
        pair = ("rollout-max-prompt-len", "rollout-max-context-len")
        subject.error("slime-context", message, pair, f"Lower rollout-max-prompt-len below {context}.")
    if limit := context_limit(subject):
        _check_context(subject, limit)
    tokens, cp, longest = job.size("max-tokens-per-gpu"), job.size("context-parallel-size"), longest_sample(subject)
    if subject.has("use-dynamic-batch-size") and tokens and cp and longest and tokens * cp < longest:
        message = (
            f"max-tokens-per-gpu {tokens} x CP {cp} = {tokens * cp} is below the longest sample ({longest}). "
            "Such a sample gets a micro-batch of its own, which takes more memory than the limit suggests."
        )
        keys = ("max-tokens-per-gpu", "rollout-max-response-len", "context-parallel-size")
        subject.warning("slime-token-budget", message, keys, f"Raise max-tokens-per-gpu to {-(-longest // cp)}.")
