import random

import pytest
from scipy import stats

from cairn.verdict.scores import summarise


@pytest.mark.parametrize("count", [2, 3, 4, 9, 200])
def test_scores_on_any_scale_get_students_interval(count):
    values = [random.Random(index).gauss(3, 2) for index in range(count)]
    found = summarise([[value] for value in values])
    low, high = stats.t.interval(0.95, count - 1, loc=found["mean"], scale=stats.sem(values))
    assert found["high"] - found["low"] == pytest.approx(high - low)


@pytest.mark.parametrize(
    ("problems", "samples", "a", "b"), [(30, 32, 0.2, 0.8), (30, 1, 1, 9), (500, 1, 7, 3), (100, 8, 2, 2)]
)
def test_the_interval_holds_the_true_accuracy_19_times_in_20(problems, samples, a, b):
    draw, held = random.Random(15), 0
    for _ in range(600):
        chances = [draw.betavariate(a, b) for _ in range(problems)]
        found = summarise([[float(draw.random() < chance) for _ in range(samples)] for chance in chances])
        held += found["low"] <= a / (a + b) <= found["high"]
    assert 0.93 <= held / 600 <= 0.99


def test_repeating_a_problem_adds_no_certainty_and_no_right_answer_leaves_some_doubt():
    once, often = (summarise([[float(index < 9)] * times for index in range(30)]) for times in (1, 32))
    assert (often["low"], often["high"]) == pytest.approx((once["low"], once["high"]))
    assert 0.1 < summarise([[0.0] * 8] * 30)["high"] < 0.15


def test_a_bare_mean_claims_no_interval():
    assert (summarise(0.4)["mean"], summarise(0.4)["low"]) == (0.4, None)
