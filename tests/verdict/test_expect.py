import math

import pytest

from cairn.findings import CairnError
from cairn.metrics import read_metrics
from cairn.recipe import load_recipe
from cairn.verdict.expect import assess, judge_expectations
from cairn.verdict.reference import adopt
from cairn.verdict.source import Source

RISING = {step: {"critic/score/mean": step / 100} for step in range(1, 41)}
HEAD = "# mine\nversion: 1\nextends: dapo_qwen3_8b\n"
OWN = "{metric: reward, at_least: 0.1, source: me}"


@pytest.mark.parametrize(
    ("entry", "status"),
    [
        ({"at_least": 0.2}, "met"),
        ({"at_least": 0.21}, "missed"),
        ({"at_least": 0.35, "last": 10}, "met"),
        ({"at_least": 0.1, "at_most": 0.39, "last": 1}, "missed"),
        ({"at_least": 0, "last": 41}, "unproven"),
        ({"rises_by": 0.29}, "met"),
        ({"rises_by": 0.31}, "missed"),
        ({"falls_by": 0}, "missed"),
        ({"rises_by": 0, "last": 21}, "unproven"),
        ({"rises_by": 0, "min_steps": 40}, "met"),
        ({"rises_by": 0, "min_steps": 100}, "unproven"),
        ({"at_most": 1, "metric": "mismatch"}, "unproven"),
        ({"at_least": 9, "mock": True}, "not judged"),
    ],
)
def test_each_kind_of_entry(entry, status):
    expect = {"it": {"metric": "reward", "source": "a paper", **entry}}
    assert assess(expect, RISING, mock=False)[0].status == status
    findings = [(f.code, f.where, f.evidence) for f in judge_expectations(expect, RISING, mock=False)]
    assert findings == [(f"expect-{status}", "expect.it", ("source: a paper",))] * (status in ("missed", "unproven"))


@pytest.mark.parametrize("noise", [0.03, 0.14])
def test_noise_is_no_rise(simulation, noise):
    assert simulation.rise_rate("Flat", noise, 200) < 0.02
    assert simulation.rise_rate("Learns", noise, 100) > 0.95


def test_a_few_values_show_only_a_rise_of_a_given_size():
    scores = {step: {"eval/aime": step / 100} for step in (10, 20, 30)}
    entries = {str(size): {"metric": "validation", "source": "s", "rises_by": size, "last": 1} for size in (0, 0.1)}
    assert [each.status for each in assess(entries, scores, mock=False)] == ["unproven", "met"]


def test_slimes_updates_do_not_count_as_steps():
    metrics = {n: {"train/loss": 0.1, **({"rollout/raw_reward": 0.5} if n < 10 else {})} for n in range(40)}
    entry = {"metric": "reward", "source": "s", "at_least": 0, "min_steps": 20}
    assert assess({"it": entry}, metrics, mock=False)[0].detail.endswith("the run has 10.")


def test_a_stored_curve_takes_the_margin_that_its_entry_gives():
    curves = [{"run": "gpu", "values": {str(step): 0.9 + step / 2000 for step in range(100)}}]
    entry = {"metric": "reward", "source": "s", "curves": curves}
    entries = {"default": entry, "share": {**entry, "margin": 0.06}, "absolute": {**entry, "absolute_margin": 0.06}}
    flat = {step: {"critic/score/mean": 0.9} for step in range(100)}
    assert [each.status for each in assess(entries, flat, mock=False)] == ["missed", "met", "met"]


def test_nan_meets_no_bound_and_a_mock_run_no_figure_for_hardware():
    expect = {"it": {"metric": "reward", "source": "s", "at_most": 1}}
    assert assess(expect, {1: {"critic/score/mean": math.nan}}, mock=False)[0].status == "missed"
    assert assess(expect, RISING, mock=True)[0].status == "not judged"


@pytest.mark.parametrize("entry", ["{metric: reward, at_least: 1}", "{metric: reward, source: s}", "0.5"])
def test_a_figure_needs_a_source_and_an_entry_a_figure(tmp_path, entry):
    (tmp_path / "r.yaml").write_text(f"{HEAD}expect:\n  it: {entry}\n")
    with pytest.raises(CairnError, match=r"r\.yaml:5"):
        load_recipe(tmp_path / "r.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "rest",
    [
        "",
        "expect: {}\n\n# why\nenv: {A: b}",
        "expect:\n# why\nenv: {A: b}\n",
        f"expect: {{own: {OWN}}}\n",
        f"expect:\n    own: {OWN}  # why\n\n# more\nenv:\n    A: b\n",
        f"expect:\n  reference: {OWN}\n  # why\n  own: {OWN}\n",
    ],
)
def test_a_reference_changes_nothing_else_in_the_recipe(tmp_path, rest, encoding):
    path = tmp_path / "r.yaml"
    path.write_bytes((HEAD + rest).replace("\n", "\r\n").encode(encoding))
    before = load_recipe(path)
    for _ in range(2):
        adopt([Source("gpu: #1.log", RISING)], str(path), None)
    after, text = load_recipe(path), path.read_bytes().decode(encoding)
    assert (after.settings, after.env, after.expect.get("own")) == (
        before.settings,
        before.env,
        before.expect.get("own"),
    )
    assert after.expect["reference"]["curves"][0]["values"]["40"] == 0.4
    assert all(comment in text for comment in ("# mine", "# why", "# more") if comment in HEAD + rest)
    assert text.count("\n") == text.count("\r\n")


def test_a_long_reference_fits_into_a_recipe(tmp_path):
    (path := tmp_path / "r.yaml").write_text(HEAD)
    metrics = {step: {"critic/score/mean": -1 - step / 7e4} for step in range(20_000)}
    adopt([Source("a", metrics), Source("b", metrics)], str(path), None)
    expect = load_recipe(path).expect
    assert judge_expectations({"reference": expect["reference"]}, metrics, mock=False) == []


def test_one_command_makes_a_run_the_reference(cairn, stored_run, write_log):
    run = stored_run(settings=["actor_rollout_ref.actor.optim.lr=0.5"])
    made = cairn("reference", "last")
    assert made.returncode == 0, made.output
    assert "optim.lr: 0.5 in the run" in made.stdout
    assert made.stdout.count(" in the run, ") == 1
    expect = load_recipe(cairn.folder / "dapo_qwen3_8b.yaml").expect
    assert run.id in expect["mock-reference"]["source"]
    for steps, scale, codes in [(40, 1, []), (80, 1, []), (40, 0.8, ["expect-missed"]), (25, 1, ["expect-unproven"])]:
        metrics = read_metrics(cairn.folder / write_log("other.jsonl", steps, scale))
        assert [finding.code for finding in judge_expectations(expect, metrics, mock=True)] == codes


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        ([Source("x", RISING, record={"status": "failed"})], "failed"),
        ([Source("x", {1: RISING[1]})], "needs 20"),
        ([Source("x", RISING), Source("y", RISING, mock=True)], "mixed"),
    ],
)
def test_an_unfit_run_is_refused_and_the_recipe_kept(tmp_path, sources, cause):
    (path := tmp_path / "r.yaml").write_text(HEAD)
    with pytest.raises(CairnError, match=cause):
        adopt(sources, str(path), None)
    assert path.read_text() == HEAD
