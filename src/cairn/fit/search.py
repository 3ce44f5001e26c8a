"""Goes through a trainer's layouts, best first, and keeps those that fit with headroom and break no rule.

An estimate takes milliseconds and there are thousands of layouts. So a queue holds each partial layout under the fewest
points that it can still get, and only what comes to the front is estimated.
"""

from __future__ import annotations

import functools
import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from cairn.checks.context import Phase
from cairn.checks.memory import ENGINE_RESERVE, MEMORY_CODES
from cairn.findings import Finding
from cairn.fit.ranking import Layout, Serving, engine_points, training_points
from cairn.trainers.layouts import Changes, Engines, LayoutSpace, Offload, Passes, Split

# Of a device. The rest is for the allocator's reserve, for the estimate's error, and for what torch does not count.
TRAINING_SHARE, SERVING_SHARE = 0.75, 0.85
_SHARE_STEPS = 20
_SYNC = "weight sync"
_PATIENCE = 12  # splits that all have one of the recipe's own errors, before that counts as no layout's fault

Objections = Callable[[Changes], Sequence[Finding]]
Step = Callable[[], Layout | None]


def shared_by(findings: Sequence[Finding], refusals: Sequence[Sequence[Finding]]) -> list[Finding]:
    """Return the findings that every refused layout has too."""
    return [found for found in findings if all(found.message in (f.message for f in each) for each in refusals)]


def allowed_offloads(space: LayoutSpace, objections: Objections) -> Sequence[Offload]:
    """Leave out the ways to offload that bring a finding which the first has not, such as a defect of the stack."""
    offloads = space.offloads()
    codes = [{finding.code for finding in objections(offload.changes)} for offload in offloads]
    return [offload for offload, own in zip(offloads, codes, strict=True) if own <= {*codes[0], *MEMORY_CODES}]


class Search:
    def __init__(self, space: LayoutSpace, device: float, objections: Objections, offloads: Sequence[Offload]) -> None:
        self.space, self.device, self._objections, self.offloads = space, device, objections, offloads
        self.refusals: list[Sequence[Finding]] = []  # of layouts that had the memory
        self._fixed = space.fixed()
        self._own = functools.cache(lambda key: space.lookup({}, key)[1])
        self._alone: dict[str, list[Serving]] = {}
        self._refused: set[str] = set()  # labels of splits
        self._queue: list[tuple[float, int, int, Step]] = []
        self._order = itertools.count()

    def _push(self, points: float, step: Step, distance: int = -1) -> None:
        # Among equals, partial layouts go first, and then those that change the fewest settings.
        heapq.heappush(self._queue, (round(points, 6), distance, next(self._order), step))

    def _distance(self, changes: Changes) -> int:
        return sum((self._own(key) or None) != (value or None) for key, value in changes.items())

    def _has_headroom(self, phase: Phase) -> bool:
        return not phase.is_training or phase.size + phase.doubtful <= TRAINING_SHARE * self.device

    def _fits(self, changes: Changes) -> bool:
        return bool(phases := self.space.estimate(changes)) and all(map(self._has_headroom, phases))

    def _lean(self, split: Split, offload: Offload, passes: Passes) -> dict[str, object]:
        """Complete a layout with the log-probs and the engines that need the least memory."""
        changes = {**self._fixed, **split.changes, **offload.changes, **passes.changes}
        changes |= self.space.forward_passes(split)[-1]
        for engines in self.space.engines(split):
            changes |= {**engines.sizes.get(max(engines.sizes, default=0), {}), engines.share_key: SERVING_SHARE}
        return changes

    def _servings(self, engines: Engines, tp: int, changes: Changes, *, alone: bool = False) -> Iterator[Serving]:
        """List the shares that fit. With `alone`, as if nothing of training were on the devices."""
        phases = {phase.name: phase for phase in self.space.estimate({**changes, **engines.sizes[tp]})}
        if not (phase := phases.get(engines.phase)) or not (need := phase.engine):
            return
        if not alone and _SYNC in phases and not self._has_headroom(phases[_SYNC]):
            return
        beside = 0 if alone else phase.size - need.taken
        most = math.floor((SERVING_SHARE - beside / self.device) * _SHARE_STEPS + 1e-6) / _SHARE_STEPS
        is_own_possible = type(engines.share) in (int, float) and engines.share < most
        for share in (engines.share, most) if is_own_possible else (most,):
            cache = share * self.device - need.weights - ENGINE_RESERVE
            each = int(min(cache // (need.per_token * engines.longest), engines.most_each))
            if each >= 1 and share * self.device >= need.least:
                yield Serving(engines, tp, share, each * engines.count(tp), share * self.device + beside)

    def _at_best(self, engines: Engines, split: Split) -> list[Serving]:
        """List how the engines could serve with the devices to themselves, best first."""
        if (key := repr(engines)) not in self._alone:
            changes = self._lean(split, self.offloads[-1], self.space.updates(split)[-1])
            found = [each for tp in engines.sizes for each in self._servings(engines, tp, changes, alone=True)]
            self._alone[key] = sorted(found, key=engine_points)
        return self._alone[key]

    def _best_serving(self, engines: Engines, split: Split, changes: Changes) -> Serving | None:
        found: list[Serving] = []
        tried: set[int] = set()
        for ideal in self._at_best(engines, split):
            if ideal.tp not in tried and engine_points(ideal) <= min(map(engine_points, found), default=math.inf):
                tried.add(ideal.tp)
                found += self._servings(engines, ideal.tp, changes)
        return min(found, key=lambda serving: (engine_points(serving), self._distance(serving.changes)), default=None)

    def _open_split(self, split: Split, updates: Sequence[Passes], floor: float) -> None:
        if not self._fits(leanest := self._lean(split, self.offloads[-1], updates[-1])):
            return
        if self.refusals and not self._is_allowed(split, leanest, *MEMORY_CODES):  # asked early after a refusal
            return
        for offload in self.offloads:
            order = sorted(updates, key=lambda p: (training_points(split, offload, p), self._distance(p.changes)))
            self._push_passes(split, offload, order, floor, updates[-1])

    def _push_passes(
        self, split: Split, offload: Offload, order: Sequence[Passes], floor: float, leanest: Passes | None = None
    ) -> None:
        """Queue the first of `order`, to be followed by the next if it does not fit."""

        def step() -> None:
            if split.label in self._refused:
                return
            if self._fits(changes := self._lean(split, offload, order[0])):
                self._complete(split, offload, order[0], changes)
            elif order[1:] and (not leanest or self._fits(self._lean(split, offload, leanest))):
                self._push_passes(split, offload, order[1:], floor)

        self._push(floor + training_points(split, offload, order[0]), step)

    def _complete(self, split: Split, offload: Offload, passes: Passes, lean: Changes) -> None:
        serving: list[Serving] = []
        served: dict[str, object] = {}
        for engines in self.space.engines(split):
            if not (best := self._best_serving(engines, split, {**lean, **served})):
                return
            serving.append(best)
            served |= best.changes
        training = {**self._fixed, **split.changes, **offload.changes, **passes.changes}
        layout = Layout(split, offload, passes, serving, {**training, **served})

        def finish() -> Layout | None:
            if split.label in self._refused:
                return None
            whole = next(filter(self._fits, ({**training, **f, **served} for f in self.space.forward_passes(split))))
            changes = self.space.needed(whole)
            is_allowed = self._is_allowed(split, changes)
            return replace(layout, changes=changes, phases=self.space.estimate(changes)) if is_allowed else None

        self._push(layout.total, finish, self._distance(layout.changes))

    def _is_allowed(self, split: Split, changes: Changes, *ignored: str) -> bool:
        if found := [finding for finding in self._objections(changes) if finding.code not in ignored]:
            self.refusals.append(found)
            self._refused |= {split.label for finding in found if finding.code not in MEMORY_CODES}
        return not found

    def layouts(self, errors: Sequence[Finding] = ()) -> Iterator[Layout]:
        """Yield the best layout of each split and way to offload, in order. `errors` are the recipe's own."""
        for split in self.space.splits():
            options = [self._at_best(engines, split) for engines in self.space.engines(split)]
            if all(options) and split.least_bytes <= TRAINING_SHARE * self.device:
                floor = sum(engine_points(each[0]) for each in options)
                updates = self.space.updates(split)
                fewest = min(training_points(split, self.offloads[0], passes) for passes in updates)
                self._push(floor + fewest, functools.partial(self._open_split, split, updates, floor))
        while self._queue:
            if layout := heapq.heappop(self._queue)[-1]():
                errors = ()
                yield layout
            elif len(self._refused) >= _PATIENCE and shared_by(errors, self.refusals):
                return
