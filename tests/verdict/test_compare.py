import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn.verdict.compare import compare
from cairn.verdict.judgement import Margin, judge_curves
from cairn.verdict.source import Source

REWARD = "critic/score/mean"


@pytest.fixture
def draw():
    """A curve like that of PPO on GSM8K: near 0 at first, 0.5 by step 35, then slowly on to 0.7."""
    rng = np.random.default_rng(1)

    def draw(steps=200, scale=1.0, noise=1.0):
        step = np.arange(steps)
        level = 0.01 + (0.47 + 0.225 * (1 - np.exp(-np.maximum(step - 35, 0) / 60))) / (1 + np.exp(-(step - 22) / 5))
        shocks = noise * np.sqrt(level * (1 - level) / 256) * rng.standard_normal(steps)
        return dict(enumerate((scale * level + shocks).tolist(), 1))

    return draw


def source(rewards, mock=False, **others):
    return Source("x", {step: {REWARD: value, **others} for step, value in rewards.items()}, mock)


def outcome(run, *references, margin=None):
    judgement = judge_curves("reward", run, references, margin)
    return judgement.verdict, judgement.reason


def test_the_step_at_which_a_gap_opens_is_found(draw):
    run = {step: value - 0.15 * (step >= 120) for step, value in draw().items()}
    judgement = judge_curves("reward", run, [draw()])
    assert judgement.verdict == "diverged"
    assert judgement.from_step == pytest.approx(120, abs=3)


def test_curves_that_cross_diverge_although_their_means_agree():
    up = {step: 0.2 + step / 200 for step in range(101)}
    assert outcome(up, {step: up[100 - step] for step in up}) == ("diverged", "gap")


def test_a_collapse_in_the_last_steps_is_not_averaged_away(draw):
    assert outcome({step: value * (step <= 430) for step, value in draw(435).items()}, draw(435)) == ("diverged", "gap")


def test_a_run_that_does_not_learn_diverges_whatever_its_length(draw):
    assert outcome(dict.fromkeys(range(1, 41), 0.01), draw()) == ("diverged", "gap")


def test_no_difference_found_is_not_the_same(draw):
    assert outcome(draw(100, noise=5), draw(100, noise=5), margin=Margin(0.04)) == ("inconclusive", "too-noisy")
    assert outcome(draw(100), draw(435)) == ("inconclusive", "lengths-differ")
    assert outcome(short := draw(19), short) == ("inconclusive", "too-few-steps")
    assert outcome({1: 0.5}, {2: 0.5}) == ("inconclusive", "too-few-steps")
    assert outcome(nothing := dict.fromkeys(range(50), 0.0), nothing)[0] == "inconclusive"


def test_a_given_margin_is_a_share_of_the_references_mean():
    def scaled(factor):
        return dict.fromkeys(range(50), -2.0 * factor)

    assert [outcome(scaled(factor), scaled(1), margin=Margin(0.04))[0] for factor in (0.959, 0.961, 1.039, 1.041)] == [
        "diverged",
        "reproduced",
        "reproduced",
        "diverged",
    ]
    assert judge_curves("reward", scaled(1.1), [scaled(1)], Margin(0.11)).verdict == "reproduced"
    assert judge_curves("reward", scaled(0.01), [scaled(0)], Margin(absolute=0.03)).verdict == "reproduced"


def test_references_that_differ_widen_the_doubt_both_ways(draw):
    scattered, tight = [draw(scale=scale) for scale in (0.88, 1, 1.12)], [draw() for _ in range(3)]
    assert [outcome(draw(), *references)[0] for references in (tight, scattered)] == ["reproduced", "inconclusive"]
    run = draw(scale=0.9)
    assert [outcome(run, *references)[0] for references in (tight, scattered)] == ["diverged", "inconclusive"]


def test_nan_is_never_reproduced(draw):
    broken = {**draw(), 150: math.nan}
    judgement = judge_curves("reward", broken, [draw()])
    assert (judgement.verdict, judgement.from_step) == ("diverged", 150)
    assert outcome(broken, broken) == ("inconclusive", "not-finite")


def test_mock_against_real_and_a_missing_metric(draw):
    rewards = draw()
    assert compare(source(rewards, mock=True), [source(rewards)]).reason == "mock-against-real"
    assert compare(source(rewards), [Source("y", {1: {"a/b": 1.0}})]).reason == "missing-metric"


def test_a_gap_in_length_counts_unless_a_metric_is_named(draw):
    run, reference = (source(draw(), **{"response_length/mean": length}) for length in (300.0, 200.0))
    found = compare(run, [reference])
    assert (found.verdict, found.metric, found.from_step) == ("diverged", "response_length/mean", 1)
    assert compare(run, [reference], metrics=["reward"]).verdict == "reproduced"


def test_distillation_is_judged_by_its_loss():
    run, reference = (
        Source("x", {step: {REWARD: 0.0, "actor/distillation/loss": start - step / 100} for step in range(30)})
        for start in (0.4, 0.402)
    )
    found = compare(run, [reference])
    assert (found.verdict, found.metric) == ("reproduced", "actor/distillation/loss")


def test_upstreams_measures():
    def logged(rewards, speeds, name="perf/throughput"):
        return Source("x", {step: {REWARD: rewards[step % 2], name: speeds[step]} for step in range(6)})

    run = logged((0.45, 0.55), (50, 60, 60, 70, 1, 1))
    measures = compare(run, [logged((0.5, 0.5), [100] * 6)]).upstream
    assert (measures["reward_error"], measures["reward_error_relative"]) == pytest.approx((0.05, 0.1))
    assert (measures["throughput_ratio"], measures["within_bar"]) == (pytest.approx(0.6), False)
    slime = logged((0.5, 0.5), [100] * 6, "perf/tokens_per_gpu_per_sec")
    assert compare(run, [slime]).upstream["throughput_ratio"] is None


@settings(max_examples=50)
@given(st.lists(st.tuples(st.floats(), st.floats(-1e90, 1e90)), min_size=10, max_size=40))
def test_any_numbers_get_a_verdict_and_no_curve_diverges_from_itself(pairs):
    run, reference = (dict(enumerate(values)) for values in zip(*pairs, strict=True))
    judgement = judge_curves("reward", run, [reference])
    assert (judgement.from_step in run) == (judgement.verdict == "diverged")
    assert outcome(run, run)[0] != "diverged"
