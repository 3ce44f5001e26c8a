"""Pools against the hardware, and the training engine's parallel sizes against the devices and the model."""

from __future__ import annotations

import re
from pathlib import Path

from cairn.checks.engine import heads_fault, splits_heads
from cairn.checks.inspection import divisors, nearest, set_to
from cairn.checks.megatron import check_layout, check_optimizer, check_recompute
from cairn.checks.verl.job import Job
from cairn.trainers.verl.checkpoints import saved_ranks
from cairn.trainers.verl.command import model_key
from cairn.trainers.verl.settings import ACTOR, MODEL, REF, TEACHERS


def pools_fit(job: Job) -> None:
    recipe, pools = job.recipe, [job.training_pool, *job.side_pools]
    sizes = [pool.section + name for pool in pools for name in ("n_gpus_per_node", "nnodes")]
    where = job.blame(*sizes, *job.hardware)
    for pool in pools:
        if not pool.size:
            fix = f"Set {job.name(pool.section + 'nnodes')} and {job.name(pool.section + 'n_gpus_per_node')}."
            job.error("pool-size", f"The {pool.name} pool has {pool.nodes} x {pool.devices} = 0 devices.", where, fix)
    needed, present = sum(pool.size for pool in pools), recipe.nodes * recipe.devices
    shares = " + ".join(f"{pool.name} {pool.nodes} x {pool.devices}" for pool in pools)
    summary = f"The pools take {shares} = {needed} devices, of {recipe.nodes} x {recipe.devices} = {present}."
    free = [recipe.devices] * recipe.nodes
    for pool in sorted(pools, key=lambda pool: -pool.devices):
        free.sort(reverse=True)
        free = [left - pool.devices * (node < pool.nodes) for node, left in enumerate(free)]
    if min(free) < 0 or any(pool.nodes > recipe.nodes for pool in pools):
        job.faulty.add("pools")
        cause = "" if needed > present else " They do not fit node by node."
        job.error(
            "pool-size", summary + cause, where, "Raise hardware.devices or hardware.nodes, or make a pool smaller."
        )
    elif needed < present and all(pool.size for pool in pools):
        fix = "Size the job with hardware.nodes and hardware.devices; training gets what other pools leave."
        job.warning("idle-devices", summary, where, fix)


def models_have_roles(job: Job) -> None:
    used = {"critic": job.uses_critic, "reward": job["reward.reward_model.enable"]}
    for role in job.recipe.models:
        key = model_key(job, role)
        if not key or not used.get(role, job["distillation.enabled"] and key.startswith(TEACHERS)):
            fix = "Remove it. verl's roles are teacher (with distillation.enabled), critic and reward."
            job.warning("unused-model", f"Nothing uses the model {role}.", job.recipe.where(f"models.{role}"), fix)
    if used["reward"] and "reward" not in job.recipe.models:
        where = job.blame("reward.reward_model.enable")
        job.error(
            "missing-model", "The reward model is on, but not named.", where, "Add `models: {reward: Family/Name}`."
        )


def ulysses_fits(job: Job) -> None:
    for role in job.roles if job.fsdp else ():
        world, size = job.world, job.sequence_split(role)
        shape = job.inspection.shape("critic" if role == "critic." and "critic" in job.recipe.models else "model")
        fitting = [size for size in divisors(world.value) if splits_heads(shape, size)]
        fix = set_to(size.name, nearest(size.value, bool, fitting))
        if world.value % size.value:
            message = f"{world.value} training devices do not divide by {size}."
            job.error("ulysses", message, job.blame(size, world), fix)
        elif shape and not splits_heads(shape, size.value):
            job.error("ulysses", heads_fault(shape, size), job.blame(size, job.inspection.model()), fix)
        padding = job.knob("critic.model.use_remove_padding" if role == "critic." else MODEL + "use_remove_padding")
        if size.value > 1 and not padding.value:
            message = f"{size} works only on sequences without padding."
            job.error("ulysses", message, job.blame(padding, size), f"Set {padding.name} to true.")


def shards_fit(job: Job) -> None:
    for role in job.roles if job.fsdp else ():
        world, size = job.world, job.number(job.fsdp_section(role) + "fsdp_size")
        if size.value == 0 or (0 < size.value < world.value and world.value % size.value):
            fix = set_to(size.name, [*nearest(size.value, bool, divisors(world.value)), -1])
            job.error(
                "fsdp-size", f"{world.value} training devices do not divide by {size}.", job.blame(size, world), fix
            )


def megatron_fits(job: Job) -> None:
    for role in job.roles if job.megatron else ():
        check_layout(job.inspection, job.layout(role))
    if job.megatron and job.uses_reference:
        actor, reference = job.layout(), job.layout(REF)
        for name in ("tp", "pp", "cp", "ep"):
            ours, theirs = getattr(actor, name), getattr(reference, name)
            if ours.value != theirs.value:
                message = f"{theirs} differs from {ours}, but both models share Megatron's process groups."
                job.warning("reference-layout", message, job.blame(theirs, ours), f"Remove {theirs.name}.")


def megatron_options(job: Job) -> None:
    if not job.megatron:
        return
    engine, optimizer = ACTOR + "megatron.", ACTOR + "optim.override_optimizer_config."
    recompute = engine + "override_transformer_config.recompute_"
    check_recompute(job.inspection, *(job.knob(recompute + name) for name in ("granularity", "method", "num_layers")))
    aware = ACTOR + "optim.use_precision_aware_optimizer"
    check_optimizer(
        job.inspection,
        "warning",
        cpu_offload=job.knob(optimizer + "optimizer_cpu_offload"),
        precision_aware=job.knob(aware if job[aware] else optimizer + "use_precision_aware_optimizer"),
        name=job.knob(ACTOR + "optim.optimizer"),
        distributed=job.knob(engine + "use_distributed_optimizer"),
    )


def megatron_gets_weights(job: Job) -> None:
    only_mbridge = job.recipe.chip != "cuda" and "megatron-bridge" not in job.inspection.stack.versions
    for role in job.roles if job.megatron else ():
        bridge, vanilla = job.knob(f"{role}megatron.use_mbridge"), job.knob(f"{role}megatron.vanilla_mbridge")
        if not bridge.value and not job.legacy_workers:
            message = f"{job.verl} loads weights into Megatron only through a bridge."
            job.error("megatron-weights", message, job.blame(bridge), f"Set {bridge.name} to true.")
        elif bridge.value and not vanilla.value and role == ACTOR and only_mbridge:
            message = f"{vanilla} asks for Megatron-Bridge, and this stack has only mbridge."
            job.error("megatron-weights", message, job.blame(vanilla), f"Set {vanilla.name} to true.")
        switch, path = job.knob(f"{role}megatron.use_dist_checkpointing"), f"{role}megatron.dist_checkpointing_path"
        if switch.value and not job[path]:
            job.error(
                "megatron-weights", f"{switch.name} is on with no path.", switch.where, f"Set {path}, or turn it off."
            )


def checkpoint_fits(job: Job) -> None:
    mode, path = job.knob("trainer.resume_mode"), job.knob("trainer.resume_from_path")
    if mode.value != "resume_path":
        if path.value:
            message = f"{path.name} counts only with trainer.resume_mode resume_path."
            job.warning("ignored-key", message, path.where, "Set that, or use `cairn resume RUN`.")
        return
    if "global_step_" not in str(path.value):
        message = f"{mode.name} is resume_path, but {path.name} names no global_step_N folder."
        job.error("resume", message, job.blame(path, mode), "Name one, or use `cairn resume RUN`.")
        return
    # In a container the data root has another prefix.
    under_root, root = re.search(r"(^|/)((runs|weights)/.*)", path.value), job.inspection.root
    folders = [Path(path.value), *([root / under_root[2]] if root and under_root else [])]
    ranks = next(filter(None, map(saved_ranks, folders)), None)
    if ranks and ranks != job.world.value:
        message = f"This FSDP checkpoint was saved by {ranks} devices, and the recipe trains on {job.world.value}."
        job.error(
            "resume", message, job.blame(path, job.world), f"Use {ranks}, or `cairn merge` it and start from that."
        )


RULES = (
    pools_fit,
    models_have_roles,
    ulysses_fits,
    shards_fit,
    megatron_fits,
    megatron_options,
    megatron_gets_weights,
    checkpoint_fits,
)
