"""How the devices are shared out, and whether the work fits on them."""

from __future__ import annotations

from cairn.checks.engine import check_engine_heads
from cairn.checks.inspection import Knob, divisors, nearest, set_to
from cairn.checks.megatron import Layout, check_layout, check_optimizer, check_recompute
from cairn.checks.memory import (
    Engine,
    Phase,
    Term,
    Work,
    check_phases,
    engine_phase,
    log_prob_phase,
    megatron_state,
    update_phase,
)
from cairn.checks.slime.batch import context_limit, longest_sample
from cairn.checks.slime.subject import Subject

_TOPOLOGY = ("rollout-num-gpus", "actor-num-nodes", "actor-num-gpus-per-node", "colocate")
_HARDWARE = ("hardware.devices", "hardware.nodes")
_SIZES = ("tensor-model", "pipeline-model", "context", "expert-model", "expert-tensor")
_UNEVEN = (
    "decoder-first-pipeline-num-layers",
    "decoder-last-pipeline-num-layers",
    "pipeline-model-parallel-layout",
    "account-for-embedding-in-pipeline-split",
    "account-for-loss-in-pipeline-split",
)
_PER_ENGINE = "rollout-num-gpus-per-engine"


def _check_total(subject: Subject) -> bool:
    recipe, pools = subject.job.recipe, subject.job.pools
    total, keys = recipe.nodes * recipe.devices, (*_TOPOLOGY, *_HARDWARE)
    has = f"{recipe.nodes} node(s) x {recipe.devices} = {total} devices"
    parts = {"training": pools.actor, "the critic": pools.critic, "rollout": 0 if pools.colocate else pools.rollout}
    asked = " + ".join(f"{count} for {name}" for name, count in parts.items() if count)
    if not pools.actor and not subject.has("debug-rollout-only"):
        message = f"Of {has}, {asked or 'the layout'} leaves none to train on."
        fix = f"Lower rollout-num-gpus to {total // 2}, or" if total > 1 else "Remove rollout-num-gpus and"
        subject.error("slime-devices", message, keys, f"{fix} set colocate to true.")
    elif pools.needed > total:
        message = f"The job asks for {asked} = {pools.needed} of {has}. Ray would wait for ever."
        fix = "Lower rollout-num-gpus, or remove the actor-num-* settings: training then gets the rest."
        subject.error("slime-devices", message, keys, fix)
    elif pools.needed < total:
        message = f"The job uses {asked} of {has}, and {total - pools.needed} stay idle."
        subject.warning(
            "slime-idle-devices", message, keys, "Remove the actor-num-* settings, or lower hardware.devices."
        )
    return pools.actor > 0 and pools.needed <= total


def engine_tp(subject: Subject) -> Knob | None:
    """An engine's devices may also be split into pipeline stages or data-parallel ranks."""
    job = subject.job
    splits = ("vllm-pipeline-parallel-size", "vllm-data-parallel-size", "sglang-dp-size", "sglang-data-parallel-size")
    if not (job.pools.rollout and (size := job.size(_PER_ENGINE))):
        return None
    for flag in splits:
        size = max(size // (job.size(flag) or 1), 1)
    return Knob(size, _PER_ENGINE, subject.knob(_PER_ENGINE).where)


def _check_engines(subject: Subject) -> None:
    job, per_node = subject.job, subject.job.recipe.devices
    rollout, size = job.pools.rollout, job.size(_PER_ENGINE)
    if not (rollout and size and (tp := engine_tp(subject))):
        return
    if rollout % size:
        message = f"The {rollout} rollout devices do not divide into engines of {size}."
        fix = set_to(_PER_ENGINE, nearest(size, lambda _: True, divisors(rollout)))
        subject.error("slime-engine-size", message, (_PER_ENGINE, "rollout-num-gpus", *_HARDWARE), fix)
    else:
        check_engine_heads(subject.inspection, tp, rollout)
    if job.pools.colocate and job.size("rollout-num-gpus") not in (None, rollout):
        message = f"With colocate, rollout uses the {rollout} training devices and rollout-num-gpus is ignored."
        subject.warning("slime-ignored-flag", message, ("colocate", "rollout-num-gpus"), "Remove rollout-num-gpus.")
    if job.size("num-gpus-per-node") not in (None, per_node):
        message = (
            f"num-gpus-per-node is {job.get('num-gpus-per-node')} and a node has {per_node}: engines may be misplaced."
        )
        subject.warning("slime-node-size", message, ("num-gpus-per-node",), "Remove it: Cairn derives it.")


def check_pools(subject: Subject) -> bool:
    """Whether training has a known, possible number of devices."""
    job = subject.job
    if not subject.sound(*_TOPOLOGY):
        return False
    elsewhere = ("colocate", "debug-train-only", "load-debug-rollout-data", "rollout-external")
    if job.get("rollout-num-gpus") is None and not any(map(subject.has, elsewhere)):
        fix = "Set rollout-num-gpus (training gets the rest), or set colocate to true."
        subject.error("slime-missing-flag", "Nothing says which devices generate.", _TOPOLOGY, fix)
        return False
    placed = _check_total(subject)
    _check_engines(subject)
    return placed


def _virtual_stages(subject: Subject) -> Knob:
    per_stage, shape = subject.knob("num-layers-per-virtual-pipeline-stage"), subject.inspection.shape()
    layers = shape.layers // (subject.job.size("pipeline-model-parallel-size") or 1) if shape else 0
    if per_stage.value and layers % per_stage.value and not any(map(subject.has, _UNEVEN)):
        message = f"A pipeline stage has {layers} layers, not a multiple of {per_stage}."
        fix = set_to(per_stage.name, nearest(per_stage.value, lambda _: True, divisors(layers)))
        subject.error("pipeline-layers", message, (per_stage.name,), fix)
    return subject.knob("num-virtual-stages-per-pipeline-rank")


def check_parallelism(subject: Subject) -> Layout | None:
    inspection, knob = subject.inspection, subject.knob
    sizes = [f"{kind}-parallel-size" for kind in _SIZES]
    if subject.job.get("train-backend") == "fsdp":
        inspection.skipped.append("parallel sizes and memory: Cairn has no rules for slime's FSDP backend")
        return None
    recompute = [f"recompute-{part}" for part in ("granularity", "method", "num-layers")]
    if subject.sound(*recompute):
        check_recompute(inspection, *map(knob, recompute))
    if subject.sound("optimizer", "use-precision-aware-optimizer"):
        check_optimizer(
            inspection,
            "error",
            cpu_offload=knob("optimizer-cpu-offload"),
            precision_aware=knob("use-precision-aware-optimizer"),
            name=knob("optimizer"),
            distributed=Knob(True, "use-distributed-optimizer"),  # the trainer always turns it on
        )
    if not subject.sound(*sizes, "sequence-parallel"):
        return None
    devices = Knob(subject.job.pools.actor, "training devices", subject.blame(*_TOPOLOGY, *_HARDWARE))
    tp, pp, cp, ep, etp = map(knob, sizes)
    uneven = any(map(subject.has, _UNEVEN))
    layout = Layout(devices, tp, pp, cp, ep, etp, _virtual_stages(subject), knob("sequence-parallel"), uneven)
    check_layout(inspection, layout)
    return layout


def _engine(subject: Subject) -> Engine | None:
    vime = subject.trainer == "vime"
    share = subject.knob("vllm-gpu-memory-utilization" if vime else "sglang-mem-fraction-static")
    context, tp = context_limit(subject), engine_tp(subject)
    if not (tp and context and subject.sound(share.name)):
        return None
    share = share if share.value else Knob(0.9, share.name)
    quantized = subject.has("vllm-quantization") or subject.has("sglang-quantization")
    quantized |= "quantization_config" in (subject.job.config or {})
    # Devices of an engine that hold other layers or experts lower each one's share of the weights.
    spread = subject.job.get(_PER_ENGINE) != tp.value
    return Engine(tp, share, context, quantized=quantized or spread, needs_whole_context=vime)


def _work(subject: Subject, *flags: str) -> Work | None:
    job, recompute = subject.job, subject.job.get("recompute-granularity") == "full"
    if subject.has("use-dynamic-batch-size"):
        flag = next((flag for flag in flags if job.size(flag)), None)
        return Work(job.get(flag), subject.knob(flag), recompute) if flag else None
    longest, samples = longest_sample(subject), job.size("micro-batch-size")
    if not (longest and samples):
        return None
    return Work(longest * samples // job.get("context-parallel-size"), subject.knob("micro-batch-size"), recompute)


def check_memory(subject: Subject, layout: Layout) -> None:
    inspection, job = subject.inspection, subject.job
    if not (shape := inspection.shape()):
        return
    fraction = subject.knob("optimizer-offload-fraction").value
    offloaded = (1.0 if fraction is None else fraction) * subject.has("optimizer-cpu-offload")
    state = megatron_state(shape, layout, offloaded=offloaded)
    engine = _engine(subject)
    forward = _work(subject, "log-probs-max-tokens-per-gpu", "max-tokens-per-gpu")
    backward = _work(subject, "max-tokens-per-gpu")
    # Between phases a colocated trainer moves its state to the host, and a reference model always waits there.
    parked = state.weights.size + state.gradients.size + state.optimizer.size if job.pools.colocate else 0
    per_node, spread = min(job.pools.actor, job.recipe.devices), "use more nodes"
    host = (
        Term("optimizer", state.on_host * per_node, spread),
        Term("offloaded state", parked * per_node, spread),
        Term("reference", state.forward_only * per_node * job.needs_reference, spread),
    )
    phases = [
        engine_phase(inspection, engine) if engine else None,
        log_prob_phase(shape, state, forward) if forward else None,
        update_phase(shape, state, backward) if backward else None,
        Phase("host", host, on_host=True),
    ]
    check_phases(inspection, phases)
