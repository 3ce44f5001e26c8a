"""What the default method promises."""

import itertools
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn import api
from cairn.runs.log_metrics import run_metrics
from cairn.verdict.compare import compare
from cairn.verdict.source import Source

REWARD = "critic/score/mean"
GSM8K, MATH = "val-core/openai/gsm8k/acc/mean@1", "val-core/math/acc/mean@1"


@pytest.fixture
def runs(simulation):
    return simulation.Runs(np.random.default_rng(3), 0.03)


def validated(source, sets, every=20):
    metrics = {step: dict(values) for step, values in source.metrics.items()}
    for name, scores in sets.items():
        for index, score in enumerate(scores, 1):
            metrics[index * every][name] = score
    return replace(source, metrics=metrics)


def outcome(run, *references, **options):
    found = compare(run, references, **options)
    return found.verdict, found.reason


@pytest.mark.parametrize("noise", [None, 0.03, 0.09, 0.14])
def test_error_rates(simulation, noise):
    same, apart = simulation.verdict_rates("Equal", noise, 100)
    assert same >= 0.9
    assert apart < 0.02
    assert simulation.verdict_rates("Three steps later", noise, 30)[1] == 0
    assert [case for case in simulation.WRONG if simulation.verdict_rates(case, noise, 15)[0]] == []


@pytest.mark.full
def test_the_docs_tables_are_what_the_simulation_gives(simulation):
    docs = (Path(__file__).parents[2] / "docs/verification.md").read_text()
    assert [row for row in simulation.table_rows() if row not in docs] == []


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data(), st.integers(0, 1 << 30), st.sampled_from([1e-4, 0.5, 2, 1e4]), st.floats(-100, 100))
def test_a_verdict_does_not_depend_on_the_rewards_unit_or_zero(simulation, data, seed, scale, shift):
    cases = {**simulation.EQUAL, **simulation.WRONG}
    runs = simulation.Runs(np.random.default_rng(seed), data.draw(st.sampled_from([None, 0.03, 0.14])))
    sources = cases[data.draw(st.sampled_from(list(cases)))](runs)

    def judged(scale, shift):
        names = {REWARD: REWARD, simulation.ACCURACY: "val-core/gsm8k/reward/mean@1"}
        run, *references = (
            Source("x", {t: {names[k]: scale * (v + shift) for k, v in row.items()} for t, row in each.metrics.items()})
            for each in sources
        )
        found = compare(run, references)
        return found.verdict, found.reason, found.from_step

    assert judged(scale, shift) == judged(1, 0)


@pytest.mark.parametrize("noise", [1e-4, 0.01])
@pytest.mark.parametrize("lag", [-3, 3])
@pytest.mark.parametrize(
    "shape", [lambda t: t / 100, lambda t: 1 / (1 + np.exp(6 - t)), lambda t: 1 - np.exp(-t / 10), lambda t: t > 50]
)
def test_the_same_curve_three_steps_off_has_not_diverged(simulation, shape, lag, noise):
    runs = simulation.Runs(np.random.default_rng(0), noise)
    assert outcome(*(runs.run(1.0 * shape(simulation.STEPS - each)) for each in (lag, 0)))[0] != "diverged"


def test_a_much_later_take_off_has_diverged(simulation, runs):
    assert outcome(*(runs.run(1.0 * (start < simulation.STEPS)) for start in (40, 20))) == ("diverged", "gap")


def test_a_collapse_counts_on_either_side_with_any_margin_and_past_the_references_end(runs):
    assert outcome(runs.run(), runs.collapsed(2, -1))[0] != "reproduced"
    assert outcome(runs.collapsed(2, -1), runs.run(), absolute_margin=0.2)[0] != "reproduced"
    shorter = runs.run(runs.level()[:95])
    assert outcome(runs.run(), shorter)[0] == "reproduced"
    assert outcome(runs.collapsed(3, -1), shorter) == ("inconclusive", "ends-apart")


def test_flat_rewards_need_a_margin_but_flat_timings_do_not(runs):
    run, reference = (runs.run(np.full(100, 2.0)) for _ in range(2))
    assert outcome(run, reference) == ("inconclusive", "nothing-learnt")
    assert outcome(run, reference, margin=0.04)[0] == "reproduced"
    timed = (Source("x", {t: {"timing_s/step": v[REWARD]} for t, v in s.metrics.items()}) for s in (run, reference))
    assert outcome(*timed, metrics=["step_time"])[0] == "reproduced"


@pytest.mark.parametrize("points", [1, 2, 3, 5, 9, 20])
@pytest.mark.parametrize("name", [GSM8K, "val-core/gsm8k/reward/mean@1", "eval/gsm8k", "validation"])
def test_validation_counts_with_any_number_of_points(runs, name, points):
    def verdict(scores):
        return outcome(*(validated(runs.run(), {name: each}, 100 // points) for each in (scores, [0.74] * points)))[0]

    assert verdict([0.73] * points) == "reproduced"
    assert verdict([0.0] * points) == ("diverged" if points > 1 else "inconclusive")
    assert verdict([0.74] * (points - 1) + [0.0]) != "reproduced"


def test_each_shared_set_counts_by_itself(runs):
    reference = validated(runs.run(), {GSM8K: [0.8] * 5, MATH: [0.4] * 5})
    assert outcome(validated(runs.run(), {GSM8K: [0.8] * 5}), reference)[0] == "reproduced"
    same_mean = compare(validated(runs.run(), {GSM8K: [0.6] * 5, MATH: [0.6] * 5}), [reference])
    assert [each.metric for each in same_mean.judgements if each.verdict == "diverged"] == [MATH, GSM8K]
    other_set = validated(runs.run(), {"eval/aime": [0.1] * 5})
    assert outcome(other_set, reference)[0] == "reproduced"
    assert outcome(other_set, reference, metrics=["validation"]) == ("inconclusive", "missing-metric")


def test_a_set_is_found_under_another_trainers_name_and_at_other_steps(runs):
    run, reference = validated(runs.run(), {"eval/gsm8k": [0.0] * 4}, 23), validated(runs.run(), {GSM8K: [0.7] * 5})
    assert outcome(run, reference) == ("diverged", "gap")


def test_a_few_validation_points_can_decide():
    def scored(*scores):
        return Source("x", {10 * index: {GSM8K: score} for index, score in enumerate(scores)})

    assert outcome(scored(0.3, 0.5, 0.61, 0.64), scored(0.3, 0.51, 0.6, 0.65))[0] == "reproduced"
    assert outcome(scored(0.3, 0.31, 0.3, 0.3), scored(0.3, 0.51, 0.6, 0.65))[0] != "reproduced"


def test_a_failed_run_is_never_reproduced(cairn, stored_run):
    good, replayed, failed = stored_run(), stored_run(), stored_run(status="failed")
    pairs = [(replayed, good), (failed, good), (good, failed)]
    reasons = [api.compare(run.id, other.id, data_path=cairn.data).reason for run, other in pairs]
    assert reasons == ["within-margin", "run-failed", "run-failed"]


def test_a_run_does_not_reproduce_itself(cairn, stored_run, tmp_path):
    run = stored_run(mock=False)
    copy, log, table = shutil.copytree(run.folder, tmp_path / "copy"), tmp_path / "console.log", tmp_path / "t.csv"
    steps = run_metrics(run).items()
    log.write_text("".join(f"step:{t}{''.join(f' - {k}:{v:.3f}' for k, v in row.items())}\n" for t, row in steps))
    table.write_text("step,reward\n" + "".join(f"{t},{row[REWARD]}\n" for t, row in steps))
    for one, other in itertools.product([run.id, copy, run.folder / "metrics.jsonl", log, table], repeat=2):
        assert api.compare(one, other, margin=0.04, data_path=cairn.data).reason == "same-run"


def test_a_deterministic_repeat_differs_in_its_timings(runs):
    rewards = runs.run().metrics
    logs = (Source("x", {t: {**row, "timing_s/step": time} for t, row in rewards.items()}) for time in (9.1, 9.2))
    assert outcome(*logs)[0] == "reproduced"


@pytest.mark.shared
@pytest.mark.parametrize(
    ("pattern", "verdicts"),
    [("h20*", (2, 0)), ("mock*", (8, 4)), ("seed*", (0, 20)), ("kernels*", (0, 2))],
)
def test_recorded_pairs(shared, pattern, verdicts):
    pairs = itertools.permutations((shared / "review/cases/curves").glob(pattern), 2)
    found = [api.compare(*pair).verdict for pair in pairs]
    assert (found.count("reproduced"), found.count("inconclusive"), found.count("diverged")) == (*verdicts, 0)
