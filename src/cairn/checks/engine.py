"""What an inference engine asks of its tensor-parallel size."""

from __future__ import annotations

from cairn.checks.inspection import Inspection, Knob, divisors, nearest, set_to
from cairn.checks.shape import Shape


def splits_heads(shape: Shape | None, size: int) -> bool:
    """Heads are shared out; KV heads are shared out or copied."""
    return not shape or (shape.heads % size == 0 and (shape.kv_heads % size == 0 or size % shape.kv_heads == 0))


def heads_fault(shape: Shape, knob: Knob) -> str:
    if shape.heads % knob.value:
        return f"{shape.name} has {shape.heads} attention heads, not a multiple of {knob}."
    return f"{shape.name} has {shape.kv_heads} KV heads; that and {knob} must divide one another."


def check_engine_heads(inspection: Inspection, tp: Knob, devices: int, role: str = "model") -> None:
    """`devices` is what the engines of this model have together."""
    shape = inspection.shape(role)
    if shape and not splits_heads(shape, tp.value):
        fix = set_to(tp.name, nearest(tp.value, lambda size: splits_heads(shape, size), divisors(devices)))
        inspection.error("engine-heads", heads_fault(shape, tp), inspection.blame(tp, inspection.model(role)), fix)
