"""Decides whether a mock run that exited 0 did its work. verl also exits 0 with a broken weight sync."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from pathlib import Path

from cairn.metrics import Metrics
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
from cairn.trainers.verl.checkpoints import model_folder
from cairn.trainers.verl.settings import ACTOR, ROLLOUT

GRADIENT = "actor/grad_norm"
_MISMATCH = "training/rollout_probs_diff_mean"
_MOST_MISMATCH = 0.01  # verl's own mark of a problem; docs/verification.md has healthy and broken figures
# An engine that began with the right weights and misses a sync is one update behind, which can stay below that mark.
_STALE_MISMATCH, _STALE_GROWTH = 0.005, 4
_DISTILLATION_LOSS = "actor/distillation/loss"
_WEIGHT_FILES = (".pt", ".distcp", ".safetensors")


def _trained(run: FinishedMock) -> Metrics:
    return {step: values for step, values in sorted(run.metrics.items()) if step > 0}  # step 0 only validates


def judge(run: FinishedMock) -> list[Criterion]:
    # What the user switched off with --set (saving, validation) is not asked for.
    settings, metrics = run.recipe.settings, run.metrics
    trained = _trained(run)
    if not run.steps:
        return [_no_training(metrics), *_first_sync(run), _validation(metrics[max(metrics)] if metrics else {})]
    agreement = _agreement_where_measured(run)
    criteria = [steps_taken(trained, run.steps, run.resumed_from), *agreement]
    if all(each.passed for each in agreement):
        criteria += _first_sync(run)
    distils = bool(settings.get("distillation.enabled"))
    # After the sync: an engine without weights also earns equal rewards.
    criteria.append(_gradient(trained, only_where_rewards_differ=may_lack_reward(run) and not distils))
    if distils:
        criteria.append(_teacher(trained))
    return [*criteria, *_validated_and_saved(run)]


def judge_asynchronous(run: FinishedMock) -> list[Criterion]:
    """Its samples are meant to come from older weights, so the engine's own notes show the sync."""
    trained = _trained(run)
    if not run.steps:
        return judge(run)
    # The fully asynchronous trainer reports an update with the sync after the next, so its first step may have none.
    updated = {step: values for step, values in trained.items() if step > min(trained) or GRADIENT in values}
    criteria = [
        steps_taken(trained, run.steps, run.resumed_from),
        _gradient(updated, only_where_rewards_differ=may_lack_reward(run)),
    ]
    was_trained = any(values.get(GRADIENT) for values in updated.values())
    synced = engine_got_updates(run, "Check the rollout's checkpoint_engine settings.", was_trained=was_trained)
    criteria += [*synced, *(_first_sync(run) if any(each.passed for each in synced) else ())]
    return [*criteria, *_validated_and_saved(run)]


def judge_sft(run: FinishedMock) -> list[Criterion]:
    trained = _trained(run)
    losses, norms = series_of(trained, "train/loss"), series_of(trained, "train/grad_norm")
    criteria = [steps_taken(trained, run.steps, run.resumed_from)]
    if gap := first_gap(losses, "the loss") or first_gap(norms, "the gradient norm"):
        criteria.append(Criterion("mock-gradient", False, gap, "Look for a row with no reply to learn."))
    elif not any(norms.values()):
        fix = "Check that the chat template marks the assistant's replies."
        criteria.append(Criterion("mock-gradient", False, "the gradient was zero in every step", fix))
    else:
        detail = f"the gradient is finite and not zero (loss {losses[min(losses)]:.3g}, then {losses[max(losses)]:.3g})"
        criteria.append(Criterion("mock-gradient", True, detail))
    if "val" in run.recipe.data:
        loss = trained.get(run.steps, {}).get("val/loss", math.nan)
        detail = f"validation ran (val/loss is {loss:.3g})" if math.isfinite(loss) else "the last step has no val/loss"
        criteria.append(Criterion("mock-validation", math.isfinite(loss), detail, "Check the validation data."))
    return [*criteria, _checkpoint(run.folder, run.steps)]


def _agreement_where_measured(run: FinishedMock) -> list[Criterion]:
    settings = run.recipe.settings
    # In bypass mode the trainer computes nothing to compare the rollout with.
    if (
        settings.get("algorithm.rollout_correction.bypass_mode")
        or settings.get(f"{ROLLOUT}calculate_log_probs") is False
    ):
        return []
    load_format = str(settings.get(f"{ROLLOUT}load_format") or "dummy")
    return [_agreement(_trained(run), loads_weights=not load_format.startswith("dummy"))]


def engine_agrees(run: FinishedMock) -> bool | None:
    is_measured = any(_MISMATCH in values for values in run.metrics.values())
    return next((each.passed for each in _agreement_where_measured(run) if is_measured), None)


def _first_sync(run: FinishedMock) -> list[Criterion]:
    starts_elsewhere = ("resume_from_path", "adapter_path", "use_dist_checkpointing")
    is_given = any(value for key, value in run.recipe.settings.items() if key.endswith(starts_elsewhere))
    return [] if is_given else first_sync(run)


def _validated_and_saved(run: FinishedMock) -> Iterator[Criterion]:
    if run.recipe.data.get("val") and _is_on(run.recipe.settings.get("trainer.test_freq")):
        yield _validation(run.metrics.get(run.steps, {}))
    if _is_on(run.recipe.settings.get("trainer.save_freq")):
        yield _checkpoint(run.folder, run.steps)


def _is_on(frequency: object) -> bool:
    return isinstance(frequency, int) and frequency > 0


def _no_training(metrics: Metrics) -> Criterion:
    if trained := [step for step, values in metrics.items() if GRADIENT in values]:
        detail = f"step {min(trained)} trained, although trainer.val_only is set"
        return Criterion("mock-steps", False, detail, "Check trainer.val_before_train.")
    return Criterion("mock-steps", True, "nothing was trained, as trainer.val_only asks")


def _rewards_differ(step: Mapping[str, float]) -> bool:
    # A step that reports no advantages counts too, so that it is judged.
    return any(step.get(f"critic/advantages/{end}") != 0 for end in ("min", "max"))


def _gradient(trained: Metrics, *, only_where_rewards_differ: bool) -> Criterion:
    differing = [step for step, values in trained.items() if _rewards_differ(values)]
    norms, entropy = series_of(trained, GRADIENT), f"{ACTOR}entropy_coeff"
    return gradient(norms, differing, entropy, only_where_rewards_differ=only_where_rewards_differ)


def _agreement(trained: Metrics, *, loads_weights: bool) -> Criterion:
    gaps = series_of(trained, _MISMATCH)
    if gap := first_gap(gaps, "the mismatch between rollout and trainer"):
        return Criterion("mock-weight-sync", False, f"weight sync is unproven: {gap}")
    allowed = _MOST_MISMATCH
    if loads_weights:
        allowed = min(allowed, max(_STALE_MISMATCH, _STALE_GROWTH * gaps[min(gaps)]))
    fix = "Check the rollout's checkpoint_engine and load_format settings, and that dropout is off."
    return agreement_within(gaps, allowed, "token probabilities", fix)


def _teacher(trained: Metrics) -> Criterion:
    losses = series_of(trained, _DISTILLATION_LOSS)
    if gap := first_gap(losses, "the distillation loss"):
        return Criterion("mock-teacher", False, gap, "Check the distillation settings.")
    first, last = losses[min(losses)], losses[max(losses)]
    return Criterion("mock-teacher", True, f"the teacher scored the samples (loss {first:.3g}, then {last:.3g})")


def _validation(last_step: Mapping[str, float]) -> Criterion:
    scores = {name: value for name, value in sorted(last_step.items()) if name.startswith("val-core/")}
    if not scores or not all(map(math.isfinite, scores.values())):
        detail = "the last step has no finite validation score"
        return Criterion("mock-validation", False, detail, "Check trainer.test_freq and the validation data's scorer.")
    name = next((name for name in scores if "/mean@" in name), next(iter(scores)))
    return Criterion("mock-validation", True, f"validation ran ({name} is {scores[name]:.3g})")


def _checkpoint(run: Path, step: int) -> Criterion:
    folder = Path("checkpoints", f"global_step_{step}")
    files = [file for file in model_folder(run / folder).rglob("*") if file.suffix in _WEIGHT_FILES]
    if not files or not all(file.stat().st_size for file in files):
        fix = "Check trainer.save_freq and the actor's checkpoint.save_contents."
        return Criterion("mock-checkpoint", False, f"{folder} holds no weights, or an empty file", fix)
    if last_finished(run / folder.parent) != step:
        return Criterion("mock-checkpoint", False, f"{folder} was never marked complete", "See the end of the log.")
    return Criterion("mock-checkpoint", True, f"a checkpoint was written ({folder})")
