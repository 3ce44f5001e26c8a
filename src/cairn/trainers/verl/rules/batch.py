"""Prompts -> samples -> updates -> devices -> micro-batches: every step has to divide."""

from __future__ import annotations

import math
from functools import partial

from cairn.checks.context import Setting, divisors, either, multiples_near, nearest, set_to
from cairn.findings import Severity, counted
from cairn.trainers.verl.programs import FULLY_ASYNC
from cairn.trainers.verl.rules.context import RuleContext, Unknown
from cairn.trainers.verl.settings import ACTOR, CRITIC, REF, ROLLOUT


def _trained(context: RuleContext) -> list[str]:
    return [role for role in context.roles if role != REF]


def _micro_batch(context: RuleContext, role: str) -> Setting | None:
    """Return samples per device in one pass, under static batching."""
    setting = context.size(role + "ppo_micro_batch_size_per_gpu", optional=True)
    return None if context.on(role + "use_dynamic_bsz") or setting.value is None else setting


def _agent_workers(context: RuleContext) -> Setting:
    workers = context.size(ROLLOUT + "agent.num_workers")
    return Setting(1, workers.name) if context.pads_batches or context.program == FULLY_ASYNC else workers


def _static_unit(context: RuleContext) -> int:
    """Return what verl's own validation divides the samples by."""
    if context.on(ACTOR + "use_dynamic_bsz"):
        return 1
    micro = _micro_batch(context, ACTOR)
    return int(
        context.data_parallel().value * (micro.value if micro else 1) if context.megatron else context.world.value
    )


def _prompts_fix(context: RuleContext) -> str:
    prompts, n = context.size(context.prompts_key), context.size(ROLLOUT + "n").value
    try:
        samples = math.lcm(context.data_parallel().value, _agent_workers(context).value, _static_unit(context))
    except Unknown:
        samples = _agent_workers(context).value
    minis = [context.count(role + "ppo_mini_batch_size") for role in _trained(context)]
    unit = math.lcm(samples // math.gcd(samples, n), *minis)
    return set_to(prompts.name, multiples_near(prompts.value, unit))


def _mini_batch_fix(context: RuleContext, role: str) -> str:
    prompts, mini = context.size(context.prompts_key), context.size(role + "ppo_mini_batch_size")
    n, micro = context.size(ROLLOUT + "n").value, _micro_batch(context, role)
    try:
        unit = context.data_parallel(role).value * (micro.value if micro else 1)
    except Unknown:
        unit = 1
    values = nearest(mini.value, lambda size: size * n % unit == 0, divisors(prompts.value))
    step = unit // math.gcd(unit, n)
    return set_to(mini.name, values, f"Make {mini.name} and {prompts.name} multiples of {step}.")


def updates_divide(context: RuleContext) -> None:
    if context.program == FULLY_ASYNC:
        return
    prompts = context.size(context.prompts_key)
    for role in _trained(context):
        mini = context.size(role + "ppo_mini_batch_size")
        # verl validates train_batch_size even where gen_batch_size replaces it.
        nominal = prompts if context.on(role + "use_dynamic_bsz") else context.size("data.train_batch_size")
        smallest = min(prompts, nominal, key=lambda setting: setting.value)
        if prompts.value % mini.value == 0 and smallest.value >= mini.value:
            continue
        fixes = [_prompts_fix(context), _mini_batch_fix(context, role)]
        fixes = fixes[::-1] if context.blame(prompts, mini) == mini.where != prompts.where else fixes
        fix = either(*fixes)
        if smallest.value < mini.value:
            message = f"{smallest} is smaller than {mini}; both count prompts."
            context.error(
                "mini-batch",
                message,
                context.blame(smallest, mini),
                fix if smallest is prompts else f"Raise {nominal.name}.",
            )
            continue
        lenient = context.pads_batches or (context.legacy_workers and context.fsdp)
        message = f"{prompts} is not a multiple of {mini}: the last update gets {prompts.value % mini.value} prompts."
        context.report("warning" if lenient else "error", "mini-batch", message, context.blame(prompts, mini), fix)


def updates_reach_every_rank(context: RuleContext) -> None:
    n = context.size(ROLLOUT + "n")
    for role in _trained(context):
        mini, ranks, micro = (
            context.size(role + "ppo_mini_batch_size"),
            context.data_parallel(role),
            _micro_batch(context, role),
        )
        samples = mini.value * n.value
        update = f"An update has {mini} x {counted(n.value, 'response')} = {samples} samples"
        if samples % ranks.value:
            message = f"{update}, which do not divide over {ranks.name}."
            unit = ranks.value * (micro.value if micro else 1)
            step = unit // math.gcd(unit, mini.value)
            fix = either(_mini_batch_fix(context, role), set_to(n.name, multiples_near(n.value, step)))
            context.error("update-split", message, context.blame(mini, n, ranks), fix)
        elif micro and (share := samples // ranks.value) % micro.value:
            message = f"{update}, or {share} for each of {ranks.name}: not a multiple of {micro}."
            fix = set_to(micro.name, nearest(micro.value, bool, divisors(share)))
            context.error("micro-batch", message, context.blame(micro, mini, n, ranks), fix)


def _check_step(context: RuleContext, unit: Setting, among: str, severity: Severity = "error", key: str = "") -> None:
    prompts, n = context.size(key or context.prompts_key), context.size(ROLLOUT + "n")
    if (samples := prompts.value * n.value) % unit.value:
        message = (
            f"A step has {prompts} x {counted(n.value, 'response')} = {samples} samples, which do not divide {among}."
        )
        fix = _prompts_fix(context)
        if unit.name.endswith("num_workers"):
            fix = either(fix, set_to(unit.name, nearest(unit.value, bool, divisors(samples))))
        context.report(severity, "step-split", message, context.blame(prompts, n, unit), fix)


def steps_reach_every_rank(context: RuleContext) -> None:
    ranks, unit = context.data_parallel(), _static_unit(context)
    if context.size("data.train_batch_size").value * context.size(ROLLOUT + "n").value % unit:
        among = f"by {unit}, the least that static batching takes on {context.world.value} devices"
        _check_step(context, Setting(unit, "", ranks.where), among, key="data.train_batch_size")
    else:
        _check_step(context, ranks, f"over {ranks.name}", "warning" if context.pads_batches else "error")


def steps_reach_every_agent(context: RuleContext) -> None:
    workers = _agent_workers(context)
    _check_step(context, workers, f"over {workers}")


def _check_micro_batch_given(context: RuleContext, key: str, switch: Setting) -> None:
    whole, each = context.size(key, optional=True), context.size(key + "_per_gpu", optional=True)
    if whole.value and each.value:
        context.error(
            "micro-batch", f"Both {whole} and {each} are set.", context.blame(whole, each), f"Remove {whole.name}."
        )
    elif not each.value and not (whole.value and context.legacy_workers and (context.fsdp or "log_prob" in key)):
        fix = f"Set it{f' in place of {whole.name}' if whole.value else ''}, or set {switch.name} to true."
        context.error("micro-batch", f"Static batching needs {key}_per_gpu.", context.blame(switch, whole, each), fix)
    elif whole.value and "log_prob" not in key:
        role = key.removesuffix("ppo_micro_batch_size")
        mini, ranks = context.size(role + "ppo_mini_batch_size"), context.data_parallel(role)
        if mini.value % whole.value or whole.value < ranks.value:
            message = f"{whole} must divide {mini} and give each of {ranks.name} a sample."
            context.error("micro-batch", message, context.blame(whole, mini), f"Use {key}_per_gpu instead.")


def _check_token_budget(context: RuleContext, key: str, role: str) -> None:
    budget, split, longest = context.size(key), context.sequence_split(role), context.longest
    if budget.value * split.value < longest.value:
        spread = f" x {split.value} devices per sequence = {budget.value * split.value}" if split.value > 1 else ""
        message = f"{budget}{spread} cannot hold the longest sample, {longest.name}."
        fix = f"Set {budget.name} to at least {math.ceil(longest.value / split.value)}."
        context.error("token-budget", message, context.blame(budget, longest, split), fix)


def passes_fit(context: RuleContext, section: str) -> None:
    """Check one model's forward passes: a token budget, or a number of samples."""
    role = ACTOR if section == ROLLOUT else section
    # With bypass_mode this trainer computes no old log-probabilities, and it never validates its settings.
    is_bypassed = context.program == FULLY_ASYNC and context["algorithm.rollout_correction.bypass_mode"]
    if role not in context.roles or (section == ROLLOUT and is_bypassed):
        return
    trains = section in (ACTOR, CRITIC)
    prefix = section + ("ppo_" if trains else "log_prob_")
    switch = context.setting(section + "use_dynamic_bsz" if trains else prefix + "use_dynamic_bsz")
    if switch.value:
        _check_token_budget(context, prefix + "max_token_len_per_gpu", role)
    # verl's validation goes by the actor's switch.
    if not switch.value or (not trains and not context.on(ACTOR + "use_dynamic_bsz")):
        leader = switch if context.on(ACTOR + "use_dynamic_bsz") else context.setting(ACTOR + "use_dynamic_bsz")
        _check_micro_batch_given(context, prefix + "micro_batch_size", leader)
    if not (switch.value or trains or context.legacy_workers or context.pads_batches):
        micro, ranks, prompts = (
            context.size(prefix + "micro_batch_size_per_gpu"),
            context.data_parallel(role),
            context.size(context.prompts_key),
        )
        share, rest = divmod(prompts.value * context.size(ROLLOUT + "n").value, ranks.value)
        if not rest and share % micro.value:
            message = f"Each of {ranks.name} gets {share} samples a step: not a multiple of {micro}."
            fix = set_to(micro.name, nearest(micro.value, bool, divisors(share)))
            context.error("micro-batch", message, context.blame(micro, prompts, ranks), fix)


def batching_agrees(context: RuleContext) -> None:
    actor, rollout = context.setting(ACTOR + "use_dynamic_bsz"), context.setting(ROLLOUT + "log_prob_use_dynamic_bsz")
    if bool(actor.value) != bool(rollout.value) and not context.legacy_workers:
        message = f"{rollout} must equal {actor}."
        context.error(
            "batching-mode", message, context.blame(rollout, actor), f"Remove {rollout.name}: it then follows."
        )


def fetches_divide(context: RuleContext) -> None:
    fetch, prompts = context.size("data.gen_batch_size"), context.size("data.train_batch_size")
    if context.on("algorithm.filter_groups.enable") or fetch.value == prompts.value or context.evaluates_only:
        return
    if not context.pads_batches:
        message = f"{context.verl} trains on all of {fetch}, whatever {prompts} says."
        context.warning(
            "gen-batch", message, context.blame(fetch, prompts), f"Remove it, and set {prompts.name} to {fetch.value}."
        )
    elif prompts.value % fetch.value:
        message = f"{prompts} is not a multiple of {fetch}, which {context.verl} fetches at a time."
        context.error("gen-batch", message, context.blame(fetch, prompts), f"Remove {fetch.name}.")


def explain(context: RuleContext) -> None:
    prompts, n, mini = (
        context.size(key).value for key in (context.prompts_key, ROLLOUT + "n", ACTOR + "ppo_mini_batch_size")
    )
    if context.evaluates_only:
        return
    prompts, epochs = context.prompts_per_step, context.size(ACTOR + "ppo_epochs").value
    again = f", {epochs} times over" if epochs > 1 else ""
    context.check.batch.append(
        f"A step: {counted(prompts, 'prompt')} x {counted(n, 'response')} = {counted(prompts * n, 'sample')} "
        f"-> {counted(prompts / mini, 'update')} of {counted(mini * n, 'sample')}{again}."
    )
    ranks, micro = context.data_parallel(), _micro_batch(context, ACTOR)
    passes = (
        counted(micro.value, "sample")
        if micro
        else f"up to {context.size(ACTOR + 'ppo_max_token_len_per_gpu').value:,} tokens per device"
    )
    context.check.batch.append(
        f"An update: {ranks.name} of {counted(context.world.value // ranks.value, 'device')} "
        f"-> {counted(mini * n / ranks.value, 'sample')} each, in passes of {passes}."
    )


RULES = (
    updates_divide,
    updates_reach_every_rank,
    steps_reach_every_rank,
    steps_reach_every_agent,
    *(partial(passes_fit, section=section) for section in (ACTOR, ROLLOUT, REF, CRITIC)),
    batching_agrees,
    fetches_divide,
    explain,
)
