"""What a mock run with checkouts would be, and how it is judged. tests/e2e/test_slime.py has the runs themselves."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cairn.findings import InputError
from cairn.plan import make_plan, resolve
from cairn.run_options import RunOptions
from cairn.runs.provenance import code_fingerprints
from cairn.trainers import entry_point_for
from cairn.trainers.base import FinishedMock
from cairn.trainers.slime.settings import read_settings
from cairn_mock import spec

REPLAY, VIME, SLIME = "routing_replay_qwen3_30b_a3b", "vime_grpo_qwen3_30b_a3b", "slime_grpo_qwen3_4b"
PATCHED = {
    "slime/utils/common.py": "is_npu",
    "vime/utils/common.py": "is_npu",
    "megatron/core/transformer/transformer_config.py": "post_self_attn_layernorm",
    "megatron/core/transformer/module.py": "torch.npu",
    "train.py": "",
}
MISMATCH = "train/train_rollout_logprob_abs_diff"


@pytest.fixture
def checkout(tmp_path):
    for name, text in PATCHED.items():
        (tmp_path / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "checkout" / name).write_text(text)
    return tmp_path / "checkout"


@pytest.fixture
def resolved(checkout, root):
    def make(recipe, packages=None):
        sources = dict.fromkeys(packages or ("megatron", recipe.trainer), str(checkout))
        return resolve(recipe, root, RunOptions(mock=True, sources=sources))

    return make


@pytest.mark.parametrize(
    ("name", "features"),
    [(SLIME, {"engine"}), (VIME, {"engine", "moe"}), (REPLAY, {"engine", "moe", "routing-replay"})],
)
def test_a_shipped_recipe_trains_with_all_its_features(name, features, recipe_with, resolved):
    run = resolved(recipe_with(name))
    plan = make_plan(run)
    assert (run.mock.depth, set(run.mock.features), run.effective.devices) == ("train", features, 4)
    assert plan.argv[:3] == ("python", "-m", "train") and plan.python_path[0].endswith(run.recipe.trainer)
    config = spec.parse(plan.env[spec.VARIABLE]).models[0].config
    assert plan.argv[plan.argv.index("--hidden-size") + 1] == str(config["hidden_size"])


@pytest.mark.parametrize("file", list(PATCHED)[::2][:2])
def test_a_checkout_without_its_patch_is_refused(file, checkout, recipe_with, resolved):
    (checkout / file).write_text("")
    with pytest.raises(InputError, match="lacks") as refusal:
        _ = resolved(recipe_with(SLIME)).mock
    assert [(each.code, each.where) for each in refusal.value.findings] == [("mock-checkout", str(checkout))]


def test_one_checkout_is_not_enough(recipe_with, resolved):
    with pytest.raises(InputError) as refusal:
        _ = resolved(recipe_with(SLIME), ["slime"]).mock
    assert "--source megatron=DIR" in refusal.value.findings[0].fix


def test_the_hash_of_a_checkout_covers_its_programs(checkout):
    before = code_fingerprints({"slime": str(checkout)})
    (checkout / "train.py").write_text("pass")
    assert code_fingerprints({"slime": str(checkout)}) != before


@pytest.mark.parametrize(
    ("setting", "feature"),
    [
        ("rm-type=remote_rm", "reward-model"),
        ("moe-enable-deepep=true", "deepep"),
        ("partial-rollout=true", "partial-rollout"),
    ],
)
def test_what_does_not_run_is_marked(setting, feature, recipe_with, resolved):
    mock = resolved(recipe_with(VIME, setting)).mock
    assert (mock.depth, [gap.feature for gap in mock.gaps]) == ("train-substitute", [feature])


def test_rows_that_are_not_there_are_marked_as_guessed(recipe_with, resolved):
    mock = resolved(recipe_with(VIME, lines="data: {train: mine/rows.jsonl}")).mock
    assert [(gap.feature, gap.status) for gap in mock.gaps] == [("data", "swapped")]


@pytest.mark.parametrize("setting", ["train-backend=fsdp", "mtp-num-layers=1", "rollout-external=true"])
def test_what_cannot_run_is_refused_at_its_setting(setting, recipe_with, resolved):
    with pytest.raises(InputError) as refusal:
        _ = resolved(recipe_with(SLIME, setting)).mock
    assert [(each.code, each.where) for each in refusal.value.findings] == [("mock-unsupported", f"--set {setting}")]


SIZES = st.sampled_from([1, 2, 4])


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(SIZES, SIZES, SIZES, st.integers(1, 12), st.booleans(), st.booleans(), st.sampled_from([2, 8]))
def test_the_shrunk_devices_and_batch_always_fit(
    recipe_with, resolved, tensor, pipeline, engine, group, shared, ppo, nodes
):
    flags = {"tensor-model-parallel-size": tensor, "pipeline-model-parallel-size": pipeline, "colocate": shared}
    flags |= {"rollout-num-gpus-per-engine": engine, "n-samples-per-prompt": group, "global-batch-size": 16 * group}
    flags |= {"advantage-estimator": "ppo" if ppo else "grpo"}
    small = resolved(recipe_with(SLIME, lines=f"settings: {flags}", nodes=nodes)).effective
    now = read_settings(small)
    replica = now.get("tensor-model-parallel-size") * now.get("pipeline-model-parallel-size")
    assert now.pools.needed == small.nodes * small.devices and now.pools.actor % replica == 0
    assert small.devices % now.get("rollout-num-gpus-per-engine") == 0
    assert now.get("global-batch-size") % (now.pools.actor // replica) == 0
    assert now.get("rollout-batch-size") * now.get("n-samples-per-prompt") == 2 * now.get("global-batch-size")


@pytest.fixture
def failures(recipe_with, resolved, root):
    """Judge a healthy run of routing replay after a change to it."""
    mock = resolved(recipe_with(REPLAY)).mock
    (root / "checkpoints/iter_0000001").mkdir(parents=True)
    (root / "checkpoints/iter_0000001/__0_0.distcp").write_text("weights")

    def judge(last=(), weights=(), tracker="1"):
        (root / "checkpoints/latest_checkpointed_iteration.txt").write_text(tracker)
        step = {"train/grad_norm": 0.3, MISMATCH: 0.002, "eval/aime": 0.5, "eval/aime-truncated_ratio": 0.0}
        metrics = {0: step, 1: {name: value for name, value in (step | dict(last)).items() if value is not None}}
        seen = {"names": ["mlp.experts.0"], "trained": ["mlp.experts.0"], "unlike_checkpoint": []} | dict(weights)
        run = FinishedMock(mock.recipe, 2, False, metrics, root, mock.features, {"weights": [seen], "routing": [{}]})
        entry = entry_point_for(mock.recipe)
        missing = [each.feature for each in entry.coverage(run) if each.fix]
        return [*missing, *(each.code for each in entry.judge(run) if not each.passed)]

    return judge


@pytest.mark.parametrize(
    ("change", "failed"),
    [
        ({}, []),
        ({"last": {MISMATCH: 0.05}}, ["routing-replay", "mock-weight-sync"]),
        ({"last": {"train/grad_norm": None}}, ["mock-steps"]),
        ({"last": {"train/grad_norm": float("nan")}}, ["mock-gradient"]),
        ({"last": {"eval/aime": None}}, ["mock-validation"]),
        ({"weights": {"unlike_checkpoint": ["o_proj"]}}, ["mock-first-sync"]),
        ({"weights": {"trained": []}}, ["moe"]),
        ({"tracker": "0"}, ["mock-checkpoint"]),
    ],
)
def test_each_criterion_can_fail(change, failed, failures):
    assert failures(**change) == failed


@pytest.mark.parametrize(
    ("norms", "failed"), [([0, 0, 0.3, 0.3], []), ([0, 0], ["mock-steps"]), ([0.3, 0.3, 0, 0], ["mock-gradient"])]
)
def test_two_updates_of_one_rollout_are_one_step(norms, failed, recipe_with, resolved, root):
    recipe = resolved(recipe_with(SLIME, "global-batch-size=128")).mock.recipe
    metrics = {update: {"train/grad_norm": norm, MISMATCH: 0.002} for update, norm in enumerate(norms)}
    for rollout in range(len(norms) // 2):  # the rewards differ only in the second
        metrics[rollout]["rollout/zero_std/count_0"] = 0 if rollout else recipe.settings["rollout-batch-size"]
    run = FinishedMock(recipe, 2, False, metrics, root, notes={"scorer": [{"varies": False, "is_own": False}]})
    found = [each.code for each in entry_point_for(recipe).judge(run) if not each.passed]
    assert [code for code in found if code in ("mock-steps", "mock-gradient")] == failed
