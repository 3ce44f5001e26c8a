"""Prompts -> samples -> updates -> devices -> micro-batches: every step has to divide."""

from __future__ import annotations

import math
from functools import partial

from cairn.checks.inspection import Knob, divisors, either, multiples_near, nearest, set_to
from cairn.checks.verl.job import Job, Unknown
from cairn.findings import Severity
from cairn.trainers.verl.settings import ACTOR, REF, ROLLOUT

CRITIC = "critic."


def _trained(job: Job) -> list[str]:
    return [role for role in job.roles if role != REF]


def _micro_batch(job: Job, role: str) -> Knob | None:
    """Samples per device in one pass, under static batching."""
    knob = job.size(role + "ppo_micro_batch_size_per_gpu", optional=True)
    return None if job.on(role + "use_dynamic_bsz") or knob.value is None else knob


def _agent_workers(job: Job) -> Knob:
    workers = job.size(ROLLOUT + "agent.num_workers")
    return Knob(1, workers.name) if job.pads_batches else workers


def _static_unit(job: Job) -> int:
    """What verl's own validation divides the samples by."""
    if job.on(ACTOR + "use_dynamic_bsz"):
        return 1
    micro = _micro_batch(job, ACTOR)
    return int(job.data_parallel().value * (micro.value if micro else 1) if job.megatron else job.world.value)


def _prompts_fix(job: Job) -> str:
    prompts, n = job.size(job.prompts_key), job.size(ROLLOUT + "n").value
    try:
        samples = math.lcm(job.data_parallel().value, _agent_workers(job).value, _static_unit(job))
    except Unknown:
        samples = _agent_workers(job).value
    minis = [job.count(role + "ppo_mini_batch_size") for role in _trained(job)]
    unit = math.lcm(samples // math.gcd(samples, n), *minis)
    return set_to(prompts.name, multiples_near(prompts.value, unit))


def _mini_batch_fix(job: Job, role: str) -> str:
    prompts, mini = job.size(job.prompts_key), job.size(role + "ppo_mini_batch_size")
    n, micro = job.size(ROLLOUT + "n").value, _micro_batch(job, role)
    try:
        unit = job.data_parallel(role).value * (micro.value if micro else 1)
    except Unknown:
        unit = 1
    values = nearest(mini.value, lambda size: size * n % unit == 0, divisors(prompts.value))
    step = unit // math.gcd(unit, n)
    return set_to(mini.name, values, f"Make {mini.name} and {prompts.name} multiples of {step}.")


def updates_divide(job: Job) -> None:
    prompts = job.size(job.prompts_key)
    for role in _trained(job):
        mini = job.size(role + "ppo_mini_batch_size")
        # verl validates train_batch_size even where gen_batch_size replaces it.
        nominal = prompts if job.on(role + "use_dynamic_bsz") else job.size("data.train_batch_size")
        smallest = min(prompts, nominal, key=lambda knob: knob.value)
        if prompts.value % mini.value == 0 and smallest.value >= mini.value:
            continue
        fixes = [_prompts_fix(job), _mini_batch_fix(job, role)]
        fixes = fixes[::-1] if job.blame(prompts, mini) == mini.where != prompts.where else fixes
        fix = either(*fixes)
        if smallest.value < mini.value:
            message = f"{smallest} is smaller than {mini}; both count prompts."
            job.error(
                "mini-batch",
                message,
                job.blame(smallest, mini),
                fix if smallest is prompts else f"Raise {nominal.name}.",
            )
            continue
        lenient = job.pads_batches or (job.legacy_workers and job.fsdp)
        message = f"{prompts} is not a multiple of {mini}: the last update gets {prompts.value % mini.value} prompts."
        job.report("warning" if lenient else "error", "mini-batch", message, job.blame(prompts, mini), fix)


def updates_reach_every_rank(job: Job) -> None:
    n = job.size(ROLLOUT + "n")
    for role in _trained(job):
        mini, ranks, micro = job.size(role + "ppo_mini_batch_size"), job.data_parallel(role), _micro_batch(job, role)
        samples = mini.value * n.value
        update = f"An update has {mini} x {_count(n.value, 'response')} = {samples} samples"
        if samples % ranks.value:
            message = f"{update}, which do not divide over {ranks.name}."
            unit = ranks.value * (micro.value if micro else 1)
            step = unit // math.gcd(unit, mini.value)
            fix = either(_mini_batch_fix(job, role), set_to(n.name, multiples_near(n.value, step)))
            job.error("update-split", message, job.blame(mini, n, ranks), fix)
        elif micro and (share := samples // ranks.value) % micro.value:
            message = f"{update}, or {share} for each of {ranks.name}: not a multiple of {micro}."
            fix = set_to(micro.name, nearest(micro.value, bool, divisors(share)))
            job.error("micro-batch", message, job.blame(micro, mini, n, ranks), fix)


def _check_step(job: Job, unit: Knob, among: str, severity: Severity = "error", key: str = "") -> None:
    prompts, n = job.size(key or job.prompts_key), job.size(ROLLOUT + "n")
    if (samples := prompts.value * n.value) % unit.value:
        message = (
            f"A step has {prompts} x {_count(n.value, 'response')} = {samples} samples, which do not divide {among}."
        )
        fix = _prompts_fix(job)
        if unit.name.endswith("num_workers"):
            fix = either(fix, set_to(unit.name, nearest(unit.value, bool, divisors(samples))))
        job.report(severity, "step-split", message, job.blame(prompts, n, unit), fix)


def steps_reach_every_rank(job: Job) -> None:
    ranks, unit = job.data_parallel(), _static_unit(job)
    if job.size("data.train_batch_size").value * job.size(ROLLOUT + "n").value % unit:
        among = f"by {unit}, the least that static batching takes on {job.world.value} devices"
        _check_step(job, Knob(unit, "", ranks.where), among, key="data.train_batch_size")
    else:
        _check_step(job, ranks, f"over {ranks.name}", "warning" if job.pads_batches else "error")


def steps_reach_every_agent(job: Job) -> None:
    workers = _agent_workers(job)
    _check_step(job, workers, f"over {workers}")


def _check_micro_batch_given(job: Job, key: str, switch: Knob) -> None:
    whole, each = job.size(key, optional=True), job.size(key + "_per_gpu", optional=True)
    if whole.value and each.value:
        job.error("micro-batch", f"Both {whole} and {each} are set.", job.blame(whole, each), f"Remove {whole.name}.")
    elif not each.value and not (whole.value and job.legacy_workers and (job.fsdp or "log_prob" in key)):
        fix = f"Set it{f' in place of {whole.name}' if whole.value else ''}, or set {switch.name} to true."
        job.error("micro-batch", f"Static batching needs {key}_per_gpu.", job.blame(switch, whole, each), fix)
    elif whole.value and "log_prob" not in key:
        role = key.removesuffix("ppo_micro_batch_size")
        mini, ranks = job.size(role + "ppo_mini_batch_size"), job.data_parallel(role)
        if mini.value % whole.value or whole.value < ranks.value:
            message = f"{whole} must divide {mini} and give each of {ranks.name} a sample."
            job.error("micro-batch", message, job.blame(whole, mini), f"Use {key}_per_gpu instead.")


def _check_token_budget(job: Job, key: str, role: str) -> None:
    budget, split, longest = job.size(key), job.sequence_split(role), job.longest
    if budget.value * split.value < longest.value:
        spread = f" x {split.value} devices per sequence = {budget.value * split.value}" if split.value > 1 else ""
        message = f"{budget}{spread} cannot hold the longest sample, {longest.name}."
        fix = f"Set {budget.name} to at least {math.ceil(longest.value / split.value)}."
        job.error("token-budget", message, job.blame(budget, longest, split), fix)


def passes_fit(job: Job, section: str) -> None:
    """One model's forward passes: a token budget, or a number of samples."""
    role = ACTOR if section == ROLLOUT else section
    if role not in job.roles:
        return
    trains = section in (ACTOR, CRITIC)
    prefix = section + ("ppo_" if trains else "log_prob_")
    switch = job.knob(section + "use_dynamic_bsz" if trains else prefix + "use_dynamic_bsz")
    if switch.value:
        _check_token_budget(job, prefix + "max_token_len_per_gpu", role)
    # verl's validation goes by the actor's switch.
    if not switch.value or (not trains and not job.on(ACTOR + "use_dynamic_bsz")):
        leader = switch if job.on(ACTOR + "use_dynamic_bsz") else job.knob(ACTOR + "use_dynamic_bsz")
        _check_micro_batch_given(job, prefix + "micro_batch_size", leader)
    if not (switch.value or trains or job.legacy_workers or job.pads_batches):
        micro, ranks, prompts = (
            job.size(prefix + "micro_batch_size_per_gpu"),
            job.data_parallel(role),
            job.size(job.prompts_key),
        )
        share, rest = divmod(prompts.value * job.size(ROLLOUT + "n").value, ranks.value)
        if not rest and share % micro.value:
            message = f"Each of {ranks.name} gets {share} samples a step: not a multiple of {micro}."
            fix = set_to(micro.name, nearest(micro.value, bool, divisors(share)))
            job.error("micro-batch", message, job.blame(micro, prompts, ranks), fix)


def batching_agrees(job: Job) -> None:
    actor, rollout = job.knob(ACTOR + "use_dynamic_bsz"), job.knob(ROLLOUT + "log_prob_use_dynamic_bsz")
    if bool(actor.value) != bool(rollout.value) and not job.legacy_workers:
        message = f"{rollout} must equal {actor}."
        job.error("batching-mode", message, job.blame(rollout, actor), f"Remove {rollout.name}: it then follows.")


def fetches_divide(job: Job) -> None:
    fetch, prompts = job.size("data.gen_batch_size"), job.size("data.train_batch_size")
    if job.on("algorithm.filter_groups.enable") or fetch.value == prompts.value:
        return
    if not job.pads_batches:
        message = f"{job.verl} trains on all of {fetch}, whatever {prompts} says."
        job.warning(
            "gen-batch", message, job.blame(fetch, prompts), f"Remove it, and set {prompts.name} to {fetch.value}."
        )
    elif prompts.value % fetch.value:
        message = f"{prompts} is not a multiple of {fetch}, which {job.verl} fetches at a time."
        job.error("gen-batch", message, job.blame(fetch, prompts), f"Remove {fetch.name}.")


def _count(number: float, noun: str) -> str:
    shown = f"{number:,.0f}" if number == int(number) else f"{number:,.2f}"
    return f"{shown} {noun}{'s' * (number != 1)}"


def explain(job: Job) -> None:
    prompts, n, mini = (job.size(key).value for key in (job.prompts_key, ROLLOUT + "n", ACTOR + "ppo_mini_batch_size"))
    epochs = job.size(ACTOR + "ppo_epochs").value
    again = f", {epochs} times over" if epochs > 1 else ""
    job.inspection.batch.append(
        f"A step: {_count(prompts, 'prompt')} x {_count(n, 'response')} = {_count(prompts * n, 'sample')} "
        f"-> {_count(prompts / mini, 'update')} of {_count(mini * n, 'sample')}{again}."
    )
    ranks, micro = job.data_parallel(), _micro_batch(job, ACTOR)
    passes = (
        _count(micro.value, "sample")
        if micro
        else f"up to {job.size(ACTOR + 'ppo_max_token_len_per_gpu').value:,} tokens per device"
    )
    job.inspection.batch.append(
        f"An update: {ranks.name} of {_count(job.world.value // ranks.value, 'device')} "
        f"-> {_count(mini * n / ranks.value, 'sample')} each, in passes of {passes}."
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
