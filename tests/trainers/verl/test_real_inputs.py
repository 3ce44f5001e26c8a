"""`--mock --real-inputs`, as far as it needs no trainer. tests/e2e/test_mock_runs.py has the runs."""

import json
from pathlib import Path

import pytest

from cairn.plan import make_plan, resolve
from cairn.recipe import Overrides, load_recipe, stack_for
from cairn.run_options import RunOptions
from cairn.trainers.verl.settings import ACTOR, BUCKET, ROLLOUT, Settings
from cairn_mock import spec

STARTER = "grpo_qwen2_5_0_5b"


def shrunk(root, name=STARTER, *sets, **flags):
    recipe = load_recipe(name, Overrides(set=sets, **flags))
    return resolve(recipe, root, RunOptions(mock=True, real_inputs=True, mock_nodes=1)).mock


def in_force(small):
    return Settings(small.recipe, stack_for(small.recipe))


def put_model(root, weight_bytes, **config):
    folder = root / "weights/Me/Mine"
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    with (folder / "model.safetensors").open("wb") as file:
        file.truncate(weight_bytes)


@pytest.mark.parametrize("name", [STARTER, "dapo_qwen3_8b", "grpo_qwen2_5_32b", "opd_qwen2_5_0_5b"])
def test_inputs_prompts_and_learning_rate_stay_and_every_change_is_listed(tmp_path, name):
    recipe, small = load_recipe(name), shrunk(tmp_path, name)
    changed = {key for key, value in small.recipe.settings.items() if recipe.settings.get(key) != value}
    assert changed == {change.key for change in small.changes if not change.key.startswith("hardware.")}
    assert not changed & {f"{ACTOR}optim.lr", "data.max_prompt_length", "data.truncation", "data.shuffle"}
    assert not [key for key in changed for word in ("algorithm", "loss", "clip", "manager") if word in key]
    now = in_force(small)
    assert now["data.max_prompt_length"] + now["data.max_response_length"] <= now[f"{ROLLOUT}max_model_len"]
    assert (now[f"{ROLLOUT}dtype"] == "float32") != now.megatron


def test_the_users_folders_are_mounted_read_only_and_the_run_is_still_a_mock(tmp_path):
    plan = make_plan(resolve(load_recipe(STARTER), tmp_path, RunOptions(mock=True, real_inputs=True)))
    read_only = {Path(mount.source) for mount in plan.mounts if mount.read_only}
    assert {tmp_path / "weights/Qwen/Qwen2.5-0.5B-Instruct", tmp_path / "gsm8k"} <= read_only
    asked = spec.parse(plan.env[spec.VARIABLE])
    assert (plan.mock, plan.network, asked.real_inputs, asked.models) == (True, "none", True, ())


def test_the_bucket_holds_the_embedding_in_float32(tmp_path):
    assert 0 <= in_force(shrunk(tmp_path))[BUCKET] - 151936 * 896 * 4 / 2**20 < 1


def test_the_embedding_is_found_in_a_nested_text_config(tmp_path):
    put_model(tmp_path, 10**7, text_config={"vocab_size": 2**18, "hidden_size": 1024})
    assert in_force(shrunk(tmp_path, model="Me/Mine"))[BUCKET] == 1024


def test_a_parallel_size_shrinks_to_one_that_divides_it(tmp_path):
    key = f"{ROLLOUT}tensor_model_parallel_size"
    assert [in_force(shrunk(tmp_path, STARTER, f"{key}={size}"))[key] for size in (8, 9, 7)] == [2, 3, 7]


def test_long_responses_can_be_asked_for(tmp_path):
    small = shrunk(tmp_path, STARTER, "data.max_response_length=2000")
    assert (in_force(small)["data.max_response_length"], small.findings) == (2000, ())


@pytest.mark.parametrize(("dtype", "parameters"), [("bfloat16", "5,000,000"), ("float32", "2,500,000")])
def test_an_own_model_is_sized_by_its_files(tmp_path, dtype, parameters):
    put_model(tmp_path, 10**7, torch_dtype=dtype)
    assert f"{parameters} parameters of Me/Mine" in shrunk(tmp_path, model="Me/Mine").memory[0].what


def refusal(cairn, *words):
    result = cairn("run", *words, "--real-inputs", "--json")
    assert not (cairn.data / "runs").exists()
    return result.returncode, next(finding for finding in result.json["findings"] if finding["severity"] == "error")


def test_a_model_too_large_is_refused_with_the_numbers_before_it_is_fetched(cairn):
    put_model(cairn.data, 2 * 10**12)
    code, finding = refusal(cairn, STARTER, "--mock", "--model", "Me/Mine")
    assert (code, finding["code"]) == (3, "mock-too-large")
    assert "TiB of memory" in finding["message"]
    assert "1,000,000,000,000 parameters" in json.dumps(finding)


def test_missing_inputs_are_refused_with_the_fetch_command(cairn):
    code, finding = refusal(cairn, STARTER, "--mock", "--model", "Me/Absent")
    assert (code, finding["code"]) == (3, "no-weights")
    assert f"cairn fetch {STARTER} --model Me/Absent" in finding["fix"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["slime_grpo_qwen3_4b", "--mock"], "mock-unsupported"),
        (["vime_grpo_qwen3_30b_a3b", "--mock"], "mock-unsupported"),
        ([STARTER], "usage"),
    ],
)
def test_the_flag_is_refused_where_it_cannot_work(cairn, words, expected):
    code, finding = refusal(cairn, *words)
    assert (code, finding["code"], finding["where"]) == (2, expected, "--real-inputs")


def test_show_names_the_precision_and_the_memory(cairn):
    shown = cairn("show", STARTER, "--mock", "--real-inputs").stdout
    assert "float32" in shown
    assert "494,032,768 parameters" in shown
