"""The criteria that a mock run of any trainer must meet."""

from __future__ import annotations

import math
from collections.abc import Collection, Container, Mapping, Sequence

from cairn.metrics import Metrics
from cairn.trainers.base import Criterion, FinishedMock


def series_of(trained: Metrics, name: str) -> dict[int, float]:
    # A value that a step lacks counts as NaN, which is how a JSON logger leaves one out.
    return {step: values.get(name, math.nan) for step, values in trained.items()}


def first_gap(series: Mapping[int, float], what: str) -> str | None:
    if not series:
        return f"no step reported {what}"
    return next(
        (f"{what} of step {step} is {value}" for step, value in series.items() if not math.isfinite(value)), None
    )


def steps_taken(trained: Collection[int], wanted: int, resumed_from: Sequence[int] = ()) -> Criterion:
    """A checkpoint that an attempt went on from shows its step too: verl saves it before it logs the step."""
    first = min(trained, default=1)  # a resumed run may begin later
    missing = [step for step in range(min(first, wanted), wanted + 1) if step not in (*trained, *resumed_from)]
    if missing:
        detail = f"step {missing[0]} of {wanted} was never reported"
        return Criterion("mock-steps", False, detail, "See the end of the log for why the trainer stopped early.")
    return Criterion("mock-steps", True, f"{wanted} steps were taken")


def may_lack_reward(run: FinishedMock) -> bool:
    tried = [each["varies"] for each in run.notes.get("scorer", ()) if not each["is_own"]]
    return run.real_inputs or (bool(tried) and not any(tried))


def gradient(
    norms: Mapping[int, float], rewards_differ: Container[int], entropy_key: str, *, only_where_rewards_differ: bool
) -> Criterion:
    """`rewards_differ` has the steps in which the samples of some prompt got different rewards."""
    if gap := first_gap(norms, "the gradient norm"):
        return Criterion("mock-gradient", False, gap, "Look for a reward or a loss that is NaN or infinite.")
    differing = {step: norm for step, norm in norms.items() if step in rewards_differ}
    if only_where_rewards_differ:  # a small model with short responses may solve none of the real rows
        if not differing:
            detail = "the gradient is finite (its size is not judged: all samples of a prompt got the same reward)"
            return Criterion("mock-gradient-finite", True, detail)
        norms = differing
    # A model that has learnt the task is right in every sample, so some steps of a long run have no gradient.
    if any(norms.values()):
        return Criterion(
            "mock-gradient", True, f"the gradient is finite and not zero (norm up to {max(norms.values()):.3g})"
        )
    if differing:
        return Criterion("mock-gradient", False, "the gradient was zero in every step", "Check the loss settings.")
    return Criterion(
        "mock-gradient",
        False,
        "the gradient was zero in every step: the scorer gave all samples of a prompt the same reward",
        f"If your scorer cannot grade small sums, mock with --set {entropy_key}=0.001.",
    )


def first_sync(run: FinishedMock) -> list[Criterion]:
    """Trainer and engine can agree on garbled weights. Only the checkpoint shows that."""
    if run.is_resumed or not run.notes.get("weights"):
        return []
    if unlike := run.notes["weights"][0]["unlike_checkpoint"]:
        detail = (
            f"the first weights that the engine got are not the checkpoint's: {len(unlike)} differ, such as {unlike[0]}"
        )
        return [Criterion("mock-first-sync", False, detail, "Check the code that loads, splits or converts the model.")]
    return [Criterion("mock-first-sync", True, "the first weight sync equals the checkpoint")]


def engine_got_updates(run: FinishedMock, fix: str, *, was_trained: bool) -> list[Criterion]:
    """Judge the sync by the engine's own notes, where its samples are meant to come from older weights."""
    has_moved = any(each["trained"] for each in run.notes.get("weights", ()))
    if has_moved or any(each["is_trained"] for each in run.notes.get("adapter", ())):
        return [Criterion("mock-weight-sync", True, "the engine sampled from trained weights")]
    broken = Criterion("mock-weight-sync", False, "weight sync is broken: the engine's never changed", fix)
    return [broken] if was_trained else []


def agreement_within(gaps: Mapping[int, float], allowed: float, compared: str, fix: str) -> Criterion:
    """`gaps` has each step's mismatch between rollout and trainer, in what `compared` names."""
    step = max(gaps, key=gaps.__getitem__)
    measured = f"{compared} differ by {gaps[step]:.2g} on average, at most {allowed:.2g} allowed"
    if gaps[step] <= allowed:
        return Criterion("mock-weight-sync", True, f"rollout and trainer agree ({measured})")
    detail = f"weight sync is broken: in step {step} the rollout engine did not have the trainer's weights ({measured})"
    return Criterion("mock-weight-sync", False, detail, fix)
