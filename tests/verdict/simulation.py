"""Seeded reward curves shaped like a real PPO run of Qwen2.5-0.5B on GSM8K. Run it to print the docs' table."""

from collections import Counter

import numpy as np

from cairn.verdict.compare import judge_curves

BATCH = 256  # each response scores 0 or 1, so a step's noise is binomial: 0.03, as in the real log


def level(steps):
    """Fitted to the real log: near 0 at first, 0.5 by step 35, then slowly on to 0.7."""
    step = np.arange(steps)
    return 0.01 + (0.47 + 0.225 * (1 - np.exp(-np.maximum(step - 35, 0) / 60))) / (1 + np.exp(-(step - 22) / 5))


def noise_size(mean):
    return np.sqrt(mean * (1 - mean) / BATCH)


def simulated(rng, steps, scale=1.0, memory=0.0, noise=1.0):
    """`memory` is the correlation of one step's noise with the next."""
    shocks = rng.standard_normal(steps)
    for step in range(1, steps if memory else 0):
        shocks[step] = memory * shocks[step - 1] + np.sqrt(1 - memory**2) * shocks[step]
    return dict(enumerate((scale * level(steps) + noise * noise_size(level(steps)) * shocks).tolist(), 1))


def rates(trials, steps, scale=1.0, references=1, **kind):
    rng = np.random.default_rng(0)
    verdicts = Counter(
        judge_curves(
            "reward", simulated(rng, steps, scale, **kind), [simulated(rng, steps, **kind) for _ in range(references)]
        ).verdict
        for _ in range(trials)
    )
    return {verdict: verdicts[verdict] / trials for verdict in ("reproduced", "inconclusive", "diverged")}


CASES = {
    "Equal, 100 steps": {"steps": 100},
    "Equal, 200 steps": {"steps": 200},
    "Equal, 435 steps": {"steps": 435},
    "Equal, 100 steps, three references": {"steps": 100, "references": 3},
    "Equal, 50 steps": {"steps": 50},
    "Equal, 100 steps, noise correlated by 0.2": {"steps": 100, "memory": 0.2},
    "Equal, 100 steps, noise correlated by 0.5": {"steps": 100, "memory": 0.5},
    "Equal, 100 steps, twice the noise": {"steps": 100, "noise": 2},
    "4% lower, 100 steps": {"steps": 100, "scale": 0.96},
    "10% lower, 100 steps": {"steps": 100, "scale": 0.9},
    "10% higher, 100 steps": {"steps": 100, "scale": 1.1},
    "10% lower, 435 steps": {"steps": 435, "scale": 0.9},
}


def table_row(name):
    return f"| {name} | " + " | ".join(f"{rate:.1%}" for rate in rates(2000, **CASES[name]).values()) + " |"


if __name__ == "__main__":
    print("\n".join(map(table_row, CASES)))
