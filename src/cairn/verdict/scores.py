"""An evaluation's mean score with its 95% interval. The responses to one problem count as one cluster."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any


def _wilson(share: float, count: float, z: float) -> tuple[float, float]:
    middle, scale = share + z * z / (2 * count), 1 + z * z / count
    half = z * math.sqrt(share * (1 - share) / count + z * z / (4 * count * count))
    return max((middle - half) / scale, 0.0), min((middle + half) / scale, 1.0)


def summarise(problems: Sequence[Sequence[float]] | float) -> dict[str, Any]:
    """Describe one data source from each problem's scores. Of a bare mean, no uncertainty is known."""
    from scipy.special import stdtrit  # slow to load

    unknown = dict.fromkeys(("low", "high", "standard_error", "problems", "samples"))
    if not isinstance(problems, Sequence):
        return {"mean": problems, **unknown}
    count, values = len(problems), [value for problem in problems for value in problem]
    mean, sizes = math.fsum(values) / len(values), {"problems": len(problems), "samples": len(values)}
    if count < 2:
        return {"mean": mean, **unknown, **sizes}
    squares = math.fsum((math.fsum(problem) - mean * len(problem)) ** 2 for problem in problems)
    error, t = math.sqrt(squares * count / (count - 1)) / len(values), float(stdtrit(count - 1, 0.975))
    low, high = mean - t * error, mean + t * error
    if all(0 <= value <= 1 for value in values):
        # Wilson's interval, at the number of independent draws that would give this error, holds near 0 and 1 too.
        draws = min(mean * (1 - mean) / error**2, len(values)) if error > 1e-12 else count
        low, high = _wilson(mean, max(draws, 1), t)
    return {"mean": mean, "low": low, "high": high, "standard_error": error, **sizes}
