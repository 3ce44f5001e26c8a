"""Seeded runs with a known truth. `python tests/verdict/simulation.py` prints the tables of docs/verification.md."""

import sys
from collections import Counter

import numpy as np

from cairn.verdict.compare import compare
from cairn.verdict.expect import assess
from cairn.verdict.health import check_health
from cairn.verdict.source import Source

SEED = 7100  # not one that the method was tuned on
TRIALS = 1000
REWARD, ACCURACY = "critic/score/mean", "val-core/gsm8k/acc/mean@1"
STEPS = np.arange(1, 101)
COLUMNS = {"768 samples": None, "Noise 0.03": 0.03, "Noise 0.09": 0.09, "Noise 0.14": 0.14}


class Runs:
    """Draws runs with rewards of -1 and 1.

    With no `noise`, accuracy rises from 0.20 to 0.52 and each step scores 768 responses. Otherwise the curve has the
    first and last quarter of a public SAPO run on Ascend, -0.42 and -0.04, and that much normal noise.
    """

    def __init__(self, rng, noise):
        self.rng, self.noise = rng, noise
        self.start, self.gain = (-0.6, 0.64) if noise is None else (-0.55, 0.54)

    def level(self, steps=STEPS):
        return self.start + self.gain * (1 - np.exp(-np.maximum(steps, 0) / 50)) / (1 - np.exp(-2))

    def rewards(self, level, memory=0.0):
        """`memory` is the correlation of one step's noise with the next."""
        shocks = self.rng.standard_normal(len(level))
        for step in range(1, len(level) if memory else 0):
            shocks[step] = memory * shocks[step - 1] + np.sqrt(1 - memory**2) * shocks[step]
        return level + shocks * (self.noise or np.sqrt((1 - level**2) / 768))

    def run(self, level=None, memory=0.0, accuracy=()):
        """`accuracy` is the true score at evenly spaced validations, each on 1,319 problems."""
        rewards = self.rewards(self.level() if level is None else level, memory)
        metrics = {step: {REWARD: reward} for step, reward in enumerate(rewards.tolist(), 1)}
        for index, share in enumerate(accuracy, 1):
            metrics[len(metrics) * index // len(accuracy)][ACCURACY] = self.rng.binomial(1319, share) / 1319
        return Source("simulated", metrics)

    def collapsed(self, steps, level):
        return self.run(np.where(len(STEPS) - steps < STEPS, level, self.level()))


FIVE_SCORES = (0.55, 0.66, 0.71, 0.73, 0.74)
# Each case draws the run, then its references.
EQUAL = {
    "Equal": lambda r: (r.run(), r.run()),
    "Equal, with 5 validations": lambda r: (r.run(accuracy=FIVE_SCORES), r.run(accuracy=FIVE_SCORES)),
    "Equal, three references": lambda r: (r.run(), r.run(), r.run(), r.run()),
    "Equal, 50 steps": lambda r: (r.run(r.level(STEPS[:50])), r.run(r.level(STEPS[:50]))),
    "Equal, noise correlated by 0.5": lambda r: (r.run(memory=0.5), r.run(memory=0.5)),
    "Three steps later": lambda r: (r.run(r.level(STEPS - 3)), r.run()),
    "One point of accuracy lower": lambda r: (r.run(r.level() - 0.02), r.run()),
    "Learns 80% as much": lambda r: (r.run(r.start + 0.8 * (r.level() - r.start)), r.run()),
}
WRONG = {
    "Learns half as much": lambda r: (r.run(r.start + 0.5 * (r.level() - r.start)), r.run()),
    "Learns nothing": lambda r: (r.run(r.level(0 * STEPS)), r.run()),
    "Flat, at the reference's mean": lambda r: (r.run(0 * STEPS + r.level().mean()), r.run()),
    "Flat at 0.90, against 0.90 to 0.95": lambda r: (r.run(0 * STEPS + 0.9), r.run(0.9 + STEPS / 2000)),
    "Neither learns": lambda r: (r.run(r.level(0 * STEPS)), r.run(r.level(0 * STEPS))),
    "Falls where the reference rises": lambda r: (r.run(r.level()[::-1]), r.run()),
    "Last step at -1": lambda r: (r.collapsed(1, -1), r.run()),
    "Last 3 steps back at the start": lambda r: (r.collapsed(3, r.start), r.run()),
    "Validation 0 against 0.74, 5 points": lambda r: (r.run(accuracy=[0] * 5), r.run(accuracy=[0.74] * 5)),
    "Validation 0 against 0.74, 1 point": lambda r: (r.run(accuracy=[0]), r.run(accuracy=[0.74])),
}
RISES = {
    "Learns": lambda r: r.run(),
    "Learns half as much": lambda r: r.run(r.start + 0.5 * (r.level() - r.start)),
    "Flat": lambda r: r.run(r.level(0 * STEPS)),
    "Flat, noise correlated by 0.5": lambda r: r.run(r.level(0 * STEPS), memory=0.5),
}


def verdict_rates(case, noise, trials, seed=SEED):
    runs = Runs(np.random.default_rng(seed), noise)
    drawn = ({**EQUAL, **WRONG}[case](runs) for _ in range(trials))
    verdicts = Counter(compare(run, references).verdict for run, *references in drawn)
    return verdicts["reproduced"] / trials, verdicts["diverged"] / trials


def rise_rate(case, noise, trials, seed=SEED):
    runs, expect = Runs(np.random.default_rng(seed), noise), {"it": {"metric": "reward", "rises_by": 0, "source": ""}}
    return sum(assess(expect, RISES[case](runs).metrics, False)[0].status == "met" for _ in range(trials)) / trials


def logged(rng, accuracy=0.3, prompts=32, cut=0.05, mismatch=0.003):
    """A GRPO run with 8 responses a prompt. Prompts differ in difficulty; the mismatch varies by 30% a step."""
    accuracy = np.broadcast_to(np.maximum(accuracy, 1e-9), STEPS.shape)[:, None]
    right = rng.binomial(8, rng.beta(2 * accuracy, 2 * (1 - accuracy), (len(STEPS), prompts)))
    columns = {
        REWARD: right.mean(axis=1) / 8,
        "critic/score/min": (right == 8).all(axis=1),
        "critic/score/max": right.any(axis=1),
        "actor/grad_norm": (right % 8).any(axis=1),
        "response_length/clip_ratio": rng.binomial(prompts * 8, cut, len(STEPS)) / (prompts * 8),
        "training/rollout_probs_diff_mean": mismatch * rng.lognormal(0, 0.3, len(STEPS)),
    }
    return {int(step): {name: float(values[step - 1]) for name, values in columns.items()} for step in STEPS}


TAKE_OFF = 1 / (1 + np.exp(-(STEPS - 22) / 4))
HEALTH = {
    "Healthy, 32 prompts a step": {},
    "Healthy, 4 prompts a step": {"prompts": 4},
    "Healthy, truncation falls from 80% to 10%": {"cut": 0.8 - 0.7 * TAKE_OFF},
    "Healthy, accuracy starts at 0.4%": {"accuracy": 0.004 + 0.6 * TAKE_OFF},
    "No response is ever right": {"accuracy": 0},
    "Truncation stays at 60%": {"cut": 0.6},
    "Mismatch drifts from 0.003 to 0.02": {"mismatch": 0.003 + 0.017 * STEPS / 100},
}


def warning_rates(case, trials, seed=SEED):
    rng = np.random.default_rng(seed)
    codes = Counter(finding.code for _ in range(trials) for finding in check_health(logged(rng, **HEALTH[case])))
    return {code: count / trials for code, count in sorted(codes.items())}


def table_rows(trials=TRIALS, seed=SEED):
    def row(*cells):
        return f"| {' | '.join(cells)} |"

    for case in (*EQUAL, *WRONG):
        rates = (verdict_rates(case, noise, trials, seed) for noise in COLUMNS.values())
        yield row(case, *(f"{100 * same:.1f} / {100 * apart:.1f}" for same, apart in rates))
    for case in RISES:
        yield row(case, *(f"{rise_rate(case, noise, trials, seed):.1%}" for noise in COLUMNS.values()))
    for case in HEALTH:
        warned = (f"`{code}` {rate:.1%}" for code, rate in warning_rates(case, trials, seed).items())
        yield row(case, ", ".join(warned) or "none")


if __name__ == "__main__":
    for line in table_rows(*map(int, sys.argv[1:])):
        print(line, flush=True)
