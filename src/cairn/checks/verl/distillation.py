"""On-policy distillation: teachers, their pool and the loss."""

from __future__ import annotations

from cairn.checks.inspection import Knob
from cairn.checks.verl.job import Job, Unknown
from cairn.checks.verl.keys import cann_with
from cairn.checks.verl.rollout import check_position_limit, check_replicas, replica_size
from cairn.findings import Severity
from cairn.trainers.verl.release import known_releases, load_release
from cairn.trainers.verl.settings import TEACHER, TEACHERS

LOSS = "distillation.distillation_loss."
# Models of one family pad their vocabulary differently: Qwen2.5 has 151936 and 152064.
_PADDING = 1024


def teachers(job: Job) -> dict[str, str]:
    """Each teacher's section by its role. With named teachers, verl drops the one of its YAML."""
    names = {key.removeprefix(TEACHERS).partition(".")[0] for key in job.given if key.startswith(TEACHERS)}
    named = {name: f"{TEACHERS}{name}." for name in sorted(names - {"teacher_model"})}
    return (named or {"teacher": TEACHER}) if job.distils else {}


def release_distils(job: Job) -> None:
    given = [given for key, given in job.given.items() if key.startswith("distillation.")]
    if given and not job.release.has("distillation"):
        able = [version for version in known_releases() if load_release(version).has("distillation")]
        where = job.blame(Knob(None, "", given[0].where), Knob(None, "", job.recipe.where("stack.cann")))
        job.error("distillation", f"{job.verl} has no distillation; it came in {able[0]}.", where, cann_with(able))


def teachers_are_named(job: Job) -> None:
    for role in teachers(job):
        if role not in job.recipe.models:
            message, fix = (
                f"Distillation is on, but the model {role} is not named.",
                f"Add `models: {{{role}: Family/Name}}`.",
            )
            job.error("missing-model", message, job.blame("distillation.enabled"), fix)


def teachers_fill_their_pool(job: Job) -> None:
    if not (sections := teachers(job)):
        return
    nodes, devices = job.size("distillation.nnodes"), job.size("distillation.n_gpus_per_node")
    pool = Knob(nodes.value * devices.value, "teacher devices", job.blame(devices, nodes))
    if sections == {"teacher": TEACHER}:
        check_replicas(job, TEACHER + "inference.", pool, "teacher")
        return
    shares = {
        role: job.count(at + "num_replicas", 0) * replica_size(job, at + "inference.") for role, at in sections.items()
    }
    if sum(shares.values()) != pool.value:
        taken = " + ".join(f"{role} {share}" for role, share in shares.items())
        message = (
            f"The teachers take {taken} = {sum(shares.values())} devices, and must fill their pool of {pool.value}."
        )
        job.error("distillation", message, pool.where, "Change a teacher's num_replicas, or the pool.")
    keys = [str(job[section + "key"]) for section in sections.values() if job[section + "key"] is not None]
    if len(set(keys)) < len(sections):
        where = job.blame(*(section + "key" for section in sections.values()))
        job.error(
            "distillation",
            "Each teacher needs a `key` of its own.",
            where,
            "Give each the data_source that it teaches.",
        )
    for role, section in sections.items():
        check_replicas(job, section + "inference.", Knob(replica_size(job, section + "inference."), "devices"), role)


def teachers_read_whole_samples(job: Job) -> None:
    for role, section in teachers(job).items():
        context, longest = job.size(section + "inference.max_model_len", optional=True), job.longest
        if context.value and context.value <= longest.value:
            message = f"{context} must hold {longest.name}, and one more that the teacher generates."
            job.error(
                "teacher-length", message, job.blame(context, longest), f"Set {context.name} to {longest.value + 1}."
            )
        try:
            check_position_limit(job, section + "inference.", role)
        except Unknown:
            continue


def teachers_score_at_temperature_one(job: Job) -> None:
    for section in teachers(job).values():
        temperature = job.number(section + "inference.temperature")
        if temperature.value != 1:
            message = f"The teacher scores only at temperature 1, but takes {temperature}."
            severity: Severity = "warning" if job.release.since("0.9.0") else "error"
            job.report(
                severity, "temperature", message, temperature.where, f"Set {section}inference.temperature to 1.0."
            )


def teachers_share_the_tokenizer(job: Job) -> None:
    for role in teachers(job):
        student, teacher = job.inspection.shape(), job.inspection.shape(role)
        if student and teacher and abs(student.vocabulary - teacher.vocabulary) > _PADDING:
            message = f"{student.name} has {student.vocabulary} tokens and {teacher.name} has {teacher.vocabulary}: "
            message += "the teacher would score other text."
            where = job.blame(job.inspection.model(role), job.inspection.model())
            job.warning("teacher-tokenizer", message, where, "Use a teacher with the student's tokenizer.")


def loss_has_a_gradient(job: Job) -> None:
    if not job.distils:
        return
    mode, policy = job.knob(LOSS + "loss_mode"), job.knob(LOSS + "use_policy_gradient")
    where = job.blame(policy, mode)
    if mode.value == "k1" and not policy.value:
        message = "The gradient of the loss k1 does not depend on the teacher, unless it acts as a reward."
        job.error("distillation-loss", message, where, f"Set {policy.name} to true, or use k3.")
    if mode.value != "forward_kl_topk":
        return
    if policy.value:
        message = "With a policy gradient, forward_kl_topk uses only the sampled token of the teacher's top k."
        job.warning("distillation-loss", message, where, f"Set {policy.name} to false.")
    topk = job.size(LOSS + "topk", optional=True)
    if topk.value is None:
        job.error(
            "distillation-loss",
            f"forward_kl_topk needs {topk.name}.",
            job.blame(topk, mode),
            "Set it, for example to 64.",
        )
    for section in teachers(job).values():
        most = job.knob(section + "inference.engine_kwargs.vllm.max_logprobs")
        if topk.value and type(most.value) is int and most.value < topk.value:
            job.error("distillation-loss", f"{topk} is above {most}.", job.blame(topk, most), f"Remove {most.name}.")


RULES = (
    release_distils,
    teachers_are_named,
    teachers_fill_their_pool,
    teachers_read_whole_samples,
    teachers_score_at_temperature_one,
    teachers_share_the_tokenizer,
    loss_has_a_gradient,
)
