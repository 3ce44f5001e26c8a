"""Orders layouts by points for what slows a run. They are a rule of thumb, and predict no time."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cairn.checks.context import Phase
from cairn.sizes import GIB
from cairn.trainers.layouts import AMPLE_TOKENS, Changes, Engines, Offload, OffloadLevel, Passes, Split

_OFFLOAD = {
    OffloadLevel.NONE: (0, "no offload"),
    OffloadLevel.BETWEEN_PHASES: (0.5, "offload between phases"),
    OffloadLevel.OPTIMIZER_ON_CPU: (2.5, "optimizer on the CPU"),
}
# What a layout has, if it has more or fewer points of a kind than another.
_COMPARED = {
    "offload": ("more offload", "less offload"),
    "communication": ("more communication", "less communication"),
    "recomputation": ("recomputation", "no recomputation"),
    "small passes": ("smaller passes", "larger passes"),
    "idle stages": ("more idle pipeline stages", "fewer idle pipeline stages"),
    "concurrency": ("fewer concurrent sequences", "more concurrent sequences"),
    "pools": ("other pool sizes than the recipe's", "the recipe's pool sizes"),
}


def _of_training(split: Split, offload: Offload, passes: Passes) -> dict[str, float]:
    doublings = math.log2(split.tensor * split.sequence * split.pipeline**0.75 * split.expert**0.25)
    return {
        "communication": doublings + split.crosses_nodes + 0.25 * bool(split.last_stage),
        "pools": 2 * split.moves_devices,
        "offload": _OFFLOAD[offload.level][0],
        "recomputation": passes.recompute,
        "small passes": 0.5 * max(0, math.log2(AMPLE_TOKENS / passes.tokens)),
        "idle stages": 2 * math.log2(1 + (split.pipeline - 1) / passes.count),
    }


def _of_engines(serving: Serving) -> dict[str, float]:
    engines = serving.engines
    return {
        "communication": 0.5 * math.log2(serving.tp) + (serving.tp * engines.parts > engines.per_node),
        "concurrency": max(0, math.log2(engines.sequences / serving.held)),
    }


def training_points(split: Split, offload: Offload, passes: Passes) -> float:
    return sum(_of_training(split, offload, passes).values())


def engine_points(serving: Serving) -> float:
    return sum(_of_engines(serving).values())


@dataclass(frozen=True)
class Serving:
    """One size and share of a model's engines."""

    engines: Engines
    tp: int
    share: float
    held: int  # sequences of full length, on all engines together
    peak: float  # bytes on a device, with what else is there

    @property
    def changes(self) -> Changes:
        return {**self.engines.sizes[self.tp], self.engines.share_key: self.share}

    def describe(self) -> str:
        count, wanted = self.engines.count(self.tp), self.engines.sequences
        room = "all" if self.held >= wanted else f"{self.held:,} of"
        return f"{count} x TP {self.tp}, share {self.share}; holds {room} {wanted:,} full-length samples"


@dataclass(frozen=True)
class Layout:
    split: Split
    offload: Offload
    passes: Passes
    serving: Sequence[Serving]
    changes: Changes
    phases: Sequence[Phase] = ()

    @property
    def points(self) -> Mapping[str, float]:
        points = dict.fromkeys(_COMPARED, 0.0)
        for part in (_of_training(self.split, self.offload, self.passes), *map(_of_engines, self.serving)):
            points |= {kind: points[kind] + value for kind, value in part.items()}
        return points

    @property
    def total(self) -> float:
        return round(sum(self.points.values()), 6)

    @property
    def training_peak(self) -> float:
        return max(phase.size for phase in self.phases if phase.is_training)

    @property
    def words(self) -> list[str]:
        def text(value: Any) -> str:
            return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

        return [f"{key}={text(value)}" for key, value in self.changes.items()]

    def describe(self) -> dict[str, str]:
        recomputed = "recomputed" if self.passes.recompute else "not recomputed"
        return {
            "training": f"{self.split.label}; {_OFFLOAD[self.offload.level][1]}",
            "passes": f"up to {self.passes.tokens:,} tokens, {recomputed}",
            **{each.engines.phase: each.describe() for each in self.serving},
        }

    def why_behind(self, other: Layout) -> str:
        gaps = {kind: points - other.points[kind] for kind, points in self.points.items()}
        worse, better = (
            ", ".join(_COMPARED[kind][side] for kind, gap in gaps.items() if gap * sign > 1e-6)
            for side, sign in enumerate((1, -1))
        )
        if self.total == other.total:
            return "a tie, which the number of changed settings decides"
        return worse + (f", in spite of {better}" if better else "")

    def to_json(self) -> dict[str, Any]:
        peak = max([self.training_peak, *(each.peak for each in self.serving)])
        return {
            "set": self.words,
            "peak_gib": round(peak / GIB, 2),
            "training_gib": round(self.training_peak / GIB, 2),
            "host_gib": round(sum(phase.size for phase in self.phases if phase.on_host) / GIB, 2),
            "summary": self.describe(),
            "points": {kind: round(points, 2) for kind, points in self.points.items()},
        }
