"""On-policy distillation: teachers, their pool and the loss."""

from __future__ import annotations

import contextlib

from cairn.checks.context import Setting
from cairn.findings import Severity
from cairn.trainers.verl.release import known_releases, load_release
from cairn.trainers.verl.rules.context import RuleContext, Unknown
from cairn.trainers.verl.rules.keys import cann_with
from cairn.trainers.verl.rules.rollout import check_position_limit, check_replicas, replica_size
from cairn.trainers.verl.settings import TEACHER, TEACHERS, named_teachers

LOSS = "distillation.distillation_loss."
# Models of one family pad their vocabulary differently: Qwen2.5 has 151936 and 152064.
_PADDING = 1024


def teachers(context: RuleContext) -> dict[str, str]:
    """Return each teacher's section by its role."""
    named = {name: f"{TEACHERS}{name}." for name in named_teachers(context.given)}
    return (named or {"teacher": TEACHER}) if context.distils else {}


def release_distils(context: RuleContext) -> None:
    given = [given for key, given in context.given.items() if key.startswith("distillation.")]
    if given and not context.release.has("distillation"):
        able = [version for version in known_releases() if load_release(version).has("distillation")]
        where = context.blame(Setting(None, "", given[0].where), Setting(None, "", context.recipe.where("stack.cann")))
        context.error(
            "distillation", f"{context.verl} has no distillation; it came in {able[0]}.", where, cann_with(able)
        )


def teachers_are_named(context: RuleContext) -> None:
    for role in teachers(context):
        if role not in context.recipe.models:
            message, fix = (
                f"Distillation is on, but the model {role} is not named.",
                f"Add `models: {{{role}: Family/Name}}`.",
            )
            context.error("missing-model", message, context.blame("distillation.enabled"), fix)


def teachers_fill_their_pool(context: RuleContext) -> None:
    if not (sections := teachers(context)):
        return
    nodes, devices = context.size("distillation.nnodes"), context.size("distillation.n_gpus_per_node")
    pool = Setting(nodes.value * devices.value, "teacher devices", context.blame(devices, nodes))
    if sections == {"teacher": TEACHER}:
        check_replicas(context, TEACHER + "inference.", pool, "teacher")
        return
    shares = {
        role: context.count(at + "num_replicas", 0) * replica_size(context, at + "inference.")
        for role, at in sections.items()
    }
    if sum(shares.values()) != pool.value:
        taken = " + ".join(f"{role} {share}" for role, share in shares.items())
        message = (
            f"The teachers take {taken} = {sum(shares.values())} devices, and must fill their pool of {pool.value}."
        )
        context.error("distillation", message, pool.where, "Change a teacher's num_replicas, or the pool.")
    keys = [str(context[section + "key"]) for section in sections.values() if context[section + "key"] is not None]
    if len(set(keys)) < len(sections):
        where = context.blame(*(section + "key" for section in sections.values()))
        context.error(
            "distillation",
            "Each teacher needs a `key` of its own.",
            where,
            "Give each the data_source that it teaches.",
        )
    for role, section in sections.items():
        check_replicas(
            context, section + "inference.", Setting(replica_size(context, section + "inference."), "devices"), role
        )


def teachers_read_whole_samples(context: RuleContext) -> None:
    for role, section in teachers(context).items():
        length, longest = context.size(section + "inference.max_model_len", optional=True), context.longest
        if length.value and length.value <= longest.value:
            message = f"{length} must hold {longest.name}, and one more that the teacher generates."
            context.error(
                "teacher-length", message, context.blame(length, longest), f"Set {length.name} to {longest.value + 1}."
            )
        with contextlib.suppress(Unknown):
            check_position_limit(context, section + "inference.", role)


def teachers_score_at_temperature_one(context: RuleContext) -> None:
    for section in teachers(context).values():
        temperature = context.number(section + "inference.temperature")
        if temperature.value != 1:
            message = f"The teacher scores only at temperature 1, but takes {temperature}."
            severity: Severity = "warning" if context.release.since("0.9.0") else "error"
            context.report(
                severity, "temperature", message, temperature.where, f"Set {section}inference.temperature to 1.0."
            )


def teachers_share_the_tokenizer(context: RuleContext) -> None:
    for role in teachers(context):
        student, teacher = context.check.shape(), context.check.shape(role)
        if student and teacher and abs(student.vocabulary - teacher.vocabulary) > _PADDING:
            message = f"{student.name} has {student.vocabulary} tokens and {teacher.name} has {teacher.vocabulary}: "
            message += "the teacher would score other text."
            where = context.blame(context.check.model(role), context.check.model())
            context.warning("teacher-tokenizer", message, where, "Use a teacher with the student's tokenizer.")


def loss_has_a_gradient(context: RuleContext) -> None:
    if not context.distils:
        return
    mode, policy = context.setting(LOSS + "loss_mode"), context.setting(LOSS + "use_policy_gradient")
    where = context.blame(policy, mode)
    if mode.value == "k1" and not policy.value:
        message = "The gradient of the loss k1 does not depend on the teacher, unless it acts as a reward."
        context.error("distillation-loss", message, where, f"Set {policy.name} to true, or use k3.")
    if mode.value != "forward_kl_topk":
        return
    if policy.value:
        message = "With a policy gradient, forward_kl_topk uses only the sampled token of the teacher's top k."
        context.warning("distillation-loss", message, where, f"Set {policy.name} to false.")
    topk = context.size(LOSS + "topk", optional=True)
    if topk.value is None:
        context.error(
            "distillation-loss",
            f"forward_kl_topk needs {topk.name}.",
            context.blame(topk, mode),
            "Set it, for example to 64.",
        )
    for section in teachers(context).values():
        most = context.setting(section + "inference.engine_kwargs.vllm.max_logprobs")
        if topk.value and type(most.value) is int and most.value < topk.value:
            context.error(
                "distillation-loss", f"{topk} is above {most}.", context.blame(topk, most), f"Remove {most.name}."
            )


RULES = (
    release_distils,
    teachers_are_named,
    teachers_fill_their_pool,
    teachers_read_whole_samples,
    teachers_score_at_temperature_one,
    teachers_share_the_tokenizer,
    loss_has_a_gradient,
)
