"""Whether a curve lies within a margin of its references, beyond it, or too near the edge to tell.

Each claim has its own test, so that noise can prove neither. docs/results.md gives the method and its error rates.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

Values = NDArray[np.float64]

ALPHA_SAME = 0.05  # each of two one-sided tests
ALPHA_WHOLE = 0.01  # a gap over all steps, to one side
ALPHA_PARTS = 0.01  # a gap over any shorter stretch, to one side, all stretches together
_ALPHA_SPREAD = 0.05
_SHORTEST_STRETCH = 5
_DETREND_STEPS = 12
_MAX_CORRELATION = 0.9


@dataclass(frozen=True)
class Stretch:
    """Where a clear gap lies, as indices into the curve."""

    first: int
    last: int
    gap: float


@dataclass(frozen=True)
class Equivalence:
    gap: float  # the mean of run less reference
    low: float  # its 90% confidence interval
    high: float
    spread: float  # between the references, beyond their noise, as a standard deviation
    apart: Stretch | None


def _autocorrelation(values: Values) -> float:
    centred = values - values.mean()
    total = float(centred @ centred)
    return float(centred[1:] @ centred[:-1]) / total if total else 0.0


def _step_noise(values: Values) -> float:
    """The variance of independent noise, from neighbouring steps: a trend or one jump adds little to it."""
    return float(np.var(np.diff(values), ddof=1)) / 2


def _memory(gaps: Values) -> float:
    """How much longer-lived noise raises the variance of a mean above what `_step_noise` implies."""
    blocks = np.array_split(gaps, max(1, len(gaps) // _DETREND_STEPS))
    # Without each block's line, and by rank, so that the gap that is looked for does not pass for noise.
    residuals = np.concatenate(
        [block - np.polyval(np.polyfit(range(len(block)), block, 1), range(len(block))) for block in blocks]
    )
    size = len(blocks[0])
    ranked = _autocorrelation(residuals.argsort().argsort().astype(float))
    rho = min(max((ranked * size + 2) / (size - 4), 0.0), 2 / 3)  # fitting a line lowers it by about (2 + 4 rho) / size
    return (1 + rho) / (1 - rho) ** 2


def _spread(references: Values, noise: float) -> float:
    """The variance between the references' means that `noise`, the variance of one such mean, cannot explain."""
    count = len(references)
    if count < 2:
        return 0.0
    variance = float(references.mean(axis=1).var(ddof=1))
    by_chance = noise * float(special.chdtri(count - 1, _ALPHA_SPREAD)) / (count - 1)
    return variance - noise if variance > by_chance else 0.0


def _half_width(variance: float, freedom: float, references: Values, alpha: float) -> tuple[float, float]:
    """Half a confidence interval for a mean gap whose noise has `variance`, and the references' spread."""
    share = 1 + 1 / len(references)  # one run's variance, and that of the references' mean
    spread = _spread(references, variance / share)
    if spread:
        variance, freedom = variance + spread * share, len(references) - 1
    return float(special.stdtrit(freedom, 1 - alpha)) * math.sqrt(variance), math.sqrt(spread)


def _stretches(count: int) -> Iterator[tuple[int, int]]:
    """Halves, quarters, eighths and sixteenths."""
    for parts in (2, 4, 8, 16):
        if count // parts >= _SHORTEST_STRETCH:
            yield from itertools.pairwise(count * part // parts for part in range(parts + 1))


def _extent(gaps: Values, start: int, stop: int, margin: float) -> Stretch:
    """Grow a stretch to where its gap begins and ends, by the cumulative sum of what exceeds an allowance."""
    gap = float(gaps[start:stop].mean())
    allowance = max(margin, min(abs(gap) / 2, math.sqrt(_step_noise(gaps))))
    sums = np.concatenate([[0.0], np.cumsum(math.copysign(1, gap) * gaps - allowance)])
    first = stop - 1 - int(sums[:stop][::-1].argmin())
    last = first + int(sums[first + 1 :].argmax())
    return Stretch(first, last, float(gaps[first : last + 1].mean()))


def _clear_gap(gaps: Values, references: Values, margin: float) -> Stretch | None:
    count, memory, noise = len(gaps), _memory(gaps), _step_noise(gaps)
    parts = list(_stretches(count))
    tests = [(stop, start, ALPHA_PARTS / len(parts)) for start, stop in parts] + [(count, 0, ALPHA_WHOLE)]
    for stop, start, alpha in sorted(tests):
        variance = max(noise, _step_noise(gaps[start:stop])) * memory / (stop - start)
        width, _ = _half_width(variance, (count - 1) * 2 / 3, references[:, start:stop], alpha)
        if abs(gaps[start:stop].mean()) - width > margin:
            return _extent(gaps, start, stop, margin)
    return None


def examine(run: Sequence[float], references: Sequence[Sequence[float]], margin: float) -> Equivalence:
    """Compare finite values at the same steps, of which there are ten or more."""
    others = np.array(references, dtype=float)
    gaps = np.array(run, dtype=float) - others.mean(axis=0)
    # Here a trend counts as noise: curves that cross are not the same, although their means are.
    rho = min(max(_autocorrelation(gaps), 0.0), _MAX_CORRELATION)
    independent = max(len(gaps) * (1 - rho) / (1 + rho), 3)
    width, spread = _half_width(float(gaps.var(ddof=1)) / independent, independent - 1, others, ALPHA_SAME)
    gap = float(gaps.mean())
    return Equivalence(gap, gap - width, gap + width, spread, _clear_gap(gaps, others, margin))
