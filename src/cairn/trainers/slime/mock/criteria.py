"""Decides whether a mock run that exited 0 did its work. The trainers also exit 0 with a broken weight sync."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from pathlib import Path

from cairn.metrics import Metrics
from cairn.metrics.history import last_step
from cairn.registry import description
from cairn.trainers.base import Criterion, FinishedMock
from cairn.trainers.checkpoints import last_finished
from cairn.trainers.mock_criteria import (
    agreement_within,
    engine_got_updates,
    first_gap,
    first_sync,
    gradient,
    may_lack_reward,
    series_of,
    steps_taken,
)
from cairn.trainers.slime.settings import read_settings

GRADIENT = "train/grad_norm"
_MISMATCH = "train/train_rollout_logprob_abs_diff"
_MOST_MISMATCH = 0.01  # docs/verification.md has the healthy and the broken figures
_SYNC_FIX = "Check megatron-to-hf-mode and the model's flags, and that dropout is off."


def _updates(run: FinishedMock) -> Metrics:
    """Number the updates from 1. The trainers count them from 0, as they do their rollouts."""
    return {update + 1: values for update, values in sorted(run.metrics.items()) if GRADIENT in values}


def _steps_of_updates(run: FinishedMock) -> dict[int, int]:
    """Give each update its step, from 1. A rollout may be trained on in several updates."""
    updates, rollouts = _updates(run), min(last_step(run.metrics) + 1, run.steps)
    count = max([*updates, rollouts])
    return {update: (update - 1) * rollouts // count + 1 for update in updates}


def judge_training(run: FinishedMock) -> list[Criterion]:
    settings, steps = read_settings(run.recipe), _steps_of_updates(run)
    if not run.steps:
        return [*first_sync(run), _validation(run, run.metrics.get(0, {}))]
    criteria, norms = [steps_taken(steps.values(), run.steps)], series_of(_updates(run), GRADIENT)
    if settings.generates:
        measured = agreement(run)
        synced = [measured] if measured else engine_got_updates(run, _SYNC_FIX, was_trained=was_updated(run))
        criteria += [*synced, *(first_sync(run) if all(each.passed for each in synced) else ())]
    differing = [update for update, step in steps.items() if _rewards_differ(run, run.metrics.get(step - 1, {}))]
    criteria.append(gradient(norms, differing, "entropy-coef", only_where_rewards_differ=may_lack_reward(run)))
    if settings.generates and settings.get("eval-interval"):
        criteria.append(_validation(run, run.metrics.get(run.steps - 1, {})))
    return [*criteria, *([_checkpoint(run.folder, run.steps - 1)] if settings.get("save-interval") else ())]


def was_updated(run: FinishedMock) -> bool:
    """Tell whether the engine must have sampled from weights that had moved."""
    lag = 2 if run.recipe.entry == "async" else 1
    steps = _steps_of_updates(run)
    moved = any(values[GRADIENT] for update, values in _updates(run).items() if steps[update] + lag <= run.steps)
    return moved and run.recipe.settings.get("lr") != 0


def _rewards_differ(run: FinishedMock, step: Mapping[str, float]) -> bool:
    equal = sum(count for name, count in step.items() if name.startswith("rollout/zero_std/count_"))
    return bool(equal < run.recipe.settings["rollout-batch-size"])


def agreement(run: FinishedMock) -> Criterion | None:
    """Return nothing where the trainer has no log-probs of its own for the weights that sampled."""
    settings, trained = run.recipe.settings, _updates(run)
    is_reported = any(_MISMATCH in values for values in trained.values())
    if run.recipe.entry == "async" or settings.get("use-rollout-logprobs") or not is_reported:
        return None
    gaps = series_of(trained, _MISMATCH)
    if gap := first_gap(gaps, "the mismatch between rollout and trainer"):
        return Criterion("mock-weight-sync", False, f"weight sync is unproven: {gap}")
    return agreement_within(gaps, _MOST_MISMATCH, "log-probs", _SYNC_FIX)


def _validation(run: FinishedMock, values: Mapping[str, float]) -> Criterion:
    others = re.compile(description(run.recipe.trainer)["not_metrics"])
    scores = {name: value for name, value in values.items() if name.startswith("eval/") and not others.match(name)}
    if not scores or not all(map(math.isfinite, scores.values())):
        detail = "the last step has no finite validation score"
        return Criterion("mock-validation", False, detail, "Check eval-interval and the validation data's scorer.")
    return Criterion("mock-validation", True, f"validation ran ({min(scores)} is {scores[min(scores)]:.3g})")


def _checkpoint(run: Path, rollout: int) -> Criterion:
    folder = Path("checkpoints", f"iter_{rollout:07}")
    files = [file for file in (run / folder).rglob("*") if file.suffix in (".distcp", ".pt")]
    if not files or not any(file.stat().st_size for file in files):
        return Criterion("mock-checkpoint", False, f"{folder} holds no weights", "Check save-interval.")
    if last_finished(run / folder.parent) != rollout:
        return Criterion("mock-checkpoint", False, f"{folder} was never marked complete", "See the end of the log.")
    return Criterion("mock-checkpoint", True, f"a checkpoint was written ({folder})")
