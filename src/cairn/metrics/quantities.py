"""Trainer-neutral names for what trainers log under names of their own."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

Metrics = Mapping[int, Mapping[str, float]]  # by step
Curve = dict[int, float]


@dataclass(frozen=True)
class Quantity:
    title: str
    names: tuple[str, ...]  # best first; * stands for any text


QUANTITIES = {
    "reward": Quantity("Reward", ("critic/score/mean", "rollout/raw_reward", "critic/rewards/mean")),
    "validation": Quantity(
        "Validation score",
        ("val-core/*/acc/mean@*", "val-core/*/mean@*", "val/test_score/*", "eval/*"),
    ),
    "distillation_loss": Quantity("Distillation loss", ("actor/distillation/loss", "distillation/loss")),
    "response_length": Quantity(
        "Response length (tokens)", ("response_length/mean", "rollout/response_len/mean", "rollout/response_lengths")
    ),
    "throughput": Quantity("Throughput (tokens/s per device)", ("perf/throughput", "perf/tokens_per_gpu_per_sec")),
    "step_time": Quantity("Step time (s)", ("timing_s/step", "perf/time_per_step", "perf/step_time", "timing/step")),
    "grad_norm": Quantity("Gradient norm", ("actor/grad_norm", "train/grad_norm")),
    "policy_loss": Quantity("Policy loss", ("actor/pg_loss", "train/pg_loss")),
    "entropy": Quantity("Entropy", ("actor/entropy", "actor/entropy_loss", "train/entropy_loss")),
    "truncated": Quantity(
        "Share of responses cut off", ("response_length/clip_ratio", "rollout/truncated_ratio", "rollout/truncated")
    ),
    "mismatch": Quantity(
        "Rollout against trainer", ("training/rollout_probs_diff_mean", "train/train_rollout_logprob_abs_diff")
    ),
    "memory": Quantity(
        "Peak memory allocated (GiB)", ("actor/perf/max_memory_allocated_gb", "perf/max_memory_allocated_gb")
    ),
    "host_memory": Quantity("Host memory (GiB)", ("actor/perf/cpu_memory_used_gb", "perf/cpu_memory_used_gb")),
    "memory_reserved": Quantity(
        "Peak memory reserved (GiB)", ("actor/perf/max_memory_reserved_gb", "perf/max_memory_reserved_gb")
    ),
}
# slime logs these beside each evaluation set's score.
_NO_SCORE = re.compile(r"eval/(step$|.*/|.*-(truncated_ratio|pass@\d+)$)")


@functools.cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(re.escape(name).replace(r"\*", ".*"))


def plain_name(name: str) -> str:
    """`Response Length`, as people head a column, is `response_length`."""
    return name.lower().replace(" ", "_")


def matching_names(logged: Mapping[str, object], name: str) -> list[str]:
    if name in logged:
        return [name]
    if (plain := plain_name(name)) in logged:
        return [plain]
    for candidate in QUANTITIES[name].names if name in QUANTITIES else ():
        if candidate in logged:
            return [candidate]
        if "*" in candidate:
            matches = filter(_pattern(candidate).fullmatch, logged)
            if found := sorted(match for match in matches if not _NO_SCORE.match(match)):
                return found
    return []


def all_names(metrics: Metrics) -> dict[str, None]:
    """Every logged name, in the order of first appearance."""
    names: dict[str, None] = {}
    for values in metrics.values():
        if not values.keys() <= names.keys():
            names.update(dict.fromkeys(values))
    return names


def metric_names(metrics: Metrics, name: str) -> list[str]:
    """The logged names behind a quantity or a trainer's own name. Only `validation` can have several."""
    return matching_names(all_names(metrics), name)


def _mean(values: Mapping[str, float], names: Iterable[str]) -> float | None:
    found = [values[name] for name in names if name in values]
    return sum(found) / len(found) if found else None


def quantity(values: Mapping[str, float], name: str) -> float | None:
    """One step's value of a quantity or of a trainer's own name. Several validation sets are averaged."""
    return _mean(values, matching_names(values, name))


def curve(metrics: Metrics, name: str) -> Curve:
    """A quantity or a trainer's own name, at the steps that have it."""
    names = metric_names(metrics, name)
    return {step: value for step, values in metrics.items() if (value := _mean(values, names)) is not None}
