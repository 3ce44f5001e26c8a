"""`cairn run --mock` with the published verl, in containers."""

import json
import shutil
from statistics import mean

import pytest
from fixtures.mocked import ACTOR, CRITERIA, DAPO, ROLLOUT, STARTER, Mocked, repeatable

pytestmark = [pytest.mark.trainer, pytest.mark.docker]

REWARD = "critic/score/mean"


def numbers(step):
    """All that repeats, but what only the last step has."""
    return {name: value for name, value in repeatable(step).items() if "val-" not in name}


def own_recipe(folder, reward, text="", parent=DAPO):
    (folder / "reward.py").write_text(reward)
    (folder / "mine.yaml").write_text(f"version: 1\nextends: {parent}\nreward: {{file: reward.py}}\n{text}")
    return folder / "mine.yaml"


@pytest.fixture(scope="module")
def learning(module_cairn):
    return Mocked(module_cairn, DAPO, "--steps", "30").passed()


def test_the_reward_rises_under_the_recipes_own_scorer(learning):
    rewards = learning.series(REWARD)
    assert len(rewards) == 30
    assert mean(rewards[:3]) < 0 < 0.5 < mean(rewards[-10:])
    assert learning.record["runtime"] == "docker"
    assert "Failed to apply NPU patches" not in (learning.folder / "run.log").read_text()


@pytest.mark.full
def test_the_reward_stays_flat_at_a_learning_rate_of_zero(module_cairn):
    rewards = Mocked(module_cairn, DAPO, "--steps", "30", sets=[f"{ACTOR}optim.lr=0"]).passed().series(REWARD)
    assert abs(mean(rewards[-10:]) - mean(rewards[:10])) < 0.15  # three standard errors


@pytest.mark.full
def test_a_default_run_repeats_the_start_of_a_longer_one(module_cairn, learning):
    again = Mocked(module_cairn, DAPO).passed()
    assert list(map(numbers, again.steps())) == list(map(numbers, learning.steps()[:2]))


@pytest.mark.parametrize(
    "recipe", ["dapo_qwen3_14b", "grpo_qwen2_5_32b", pytest.param("grpo_qwen3_30b_a3b", marks=pytest.mark.full)]
)
def test_a_shipped_recipe_passes(module_cairn, recipe):
    run = Mocked(module_cairn, recipe, "--mock-nodes", "1").passed()
    assert any(run.folder.rglob("*.distcp")) == recipe.startswith("grpo")  # Megatron's own format


@pytest.mark.full
def test_a_recipe_that_only_validates_passes_without_training(module_cairn):
    run = Mocked(module_cairn, STARTER, sets=["trainer.val_only=true"])
    assert run.result.returncode == 0, run.result.stderr
    assert [criterion["code"] for criterion in run.record["criteria"]] == [
        "mock-steps",
        "mock-first-sync",
        "mock-validation",
    ]
    assert (run.steps(), list(run.folder.glob("checkpoints/*"))) == ([], [])


@pytest.mark.full
def test_real_inputs_are_trained_as_they_lie_under_the_data_root(cairn):
    """The model and the rows that a plain mock run generated serve as the user's own, so nothing is downloaded."""
    Mocked(cairn, STARTER).passed()
    [generated] = (cairn.data / "cache/mock").iterdir()
    for folder in ("weights", "gsm8k"):
        shutil.move(generated / folder, cairn.data)
    sets = ["data.max_prompt_length=128", "data.max_response_length=16", f"{ROLLOUT}max_model_len=256"]
    run = Mocked(cairn, STARTER, "--real-inputs", sets=[*sets, "data.train_batch_size=64"]).passed()
    assert run.record["mock"]
    assert "gsm8k/train.parquet" in run.record["inputs"]
    assert not (generated / "weights").exists()
    assert max(run.series("training/rollout_probs_diff_mean")) < 1e-4  # both sides compute in float32


SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LENIENT = """\
def compute_score(data_source, solution_str, ground_truth, extra_info, **more):
    assert ground_truth == extra_info["answer"].rpartition("#### ")[2].replace(",", "")
    return sum(map(str.isdigit, solution_str)) / max(len(solution_str), 1)
"""
COMPARE_WEIGHTS = """\
import sys, transformers
base, merged = (transformers.AutoModelForCausalLM.from_pretrained(path) for path in sys.argv[1:])
tokenizer = transformers.AutoTokenizer.from_pretrained(sys.argv[2])
chat = [{"role": "user", "content": "What is the capital of France?"}]
text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
reply = merged.generate(**tokenizer(text, return_tensors="pt"), max_new_tokens=12, do_sample=False)
assert "Paris" in tokenizer.decode(reply[0])
print("weights changed:", any(bool((a != b).any()) for a, b in zip(base.parameters(), merged.parameters())))
"""


@pytest.mark.full
@pytest.mark.shared
@pytest.mark.parametrize("lenient", [False, True], ids=["GSM8K's scorer", "a lenient scorer"])
def test_a_published_model_is_fetched_trained_on_gsm8k_and_merged(cairn, shared, lenient):
    (cairn.data / "gsm8k").mkdir(parents=True)
    for split in ("train", "test"):  # only the test split is at hand
        shutil.copyfile(shared / "data/gsm8k/test.parquet", cairn.data / f"gsm8k/{split}.parquet")
    recipe = own_recipe(cairn.folder, LENIENT, parent=STARTER) if lenient else STARTER
    assert cairn("fetch", recipe, "--model", SMOL).returncode == 0
    run = Mocked(cairn, recipe, "--real-inputs", "--model", SMOL)
    assert run.result.returncode == 0, run.result.stderr
    gradient = "mock-gradient" if lenient else "mock-gradient-finite"
    assert {criterion["code"] for criterion in run.record["criteria"]} == CRITERIA - {"mock-gradient"} | {
        gradient,
        "mock-first-sync",
    }
    assert max(run.series("training/rollout_probs_diff_mean")) < 1e-4
    assert min(run.series("prompt_length/min")) > 60  # a question, its instruction and the model's system prompt

    assert cairn("merge", "last", "--out", cairn.data / "cache/merged").returncode == 0
    (cairn.data / "cache/compare.py").write_text(COMPARE_WEIGHTS)
    shutil.copytree(cairn.data / "weights" / SMOL, cairn.data / "cache/base")
    command = "cd /cairn/data/cache && python compare.py base merged"
    loaded = cairn("shell", STARTER, "--mock", "--command", command)
    assert loaded.returncode == 0, loaded.output
    if lenient:
        assert "weights changed: True" in loaded.stdout


def test_the_distillation_loss_falls(module_cairn):
    losses = Mocked(module_cairn, "opd_qwen2_5_0_5b", "--steps", "20").passed().series("actor/distillation/loss")
    assert mean(losses[-5:]) < mean(losses[:5]) / 2


@pytest.mark.parametrize("sets", [[], pytest.param([f"{ROLLOUT}load_format=auto"], marks=pytest.mark.full)])
def test_a_dropped_weight_sync_fails_though_verl_exits_0(module_cairn, sets):
    """With `auto` the engine starts from the right weights, and only falls one step behind."""
    run = Mocked(module_cairn, DAPO, "--env", "CAIRN_MOCK_FAULT=drop_sync", sets=sets)
    assert "weight sync is broken" in run.cause()["message"]
    assert run.record["attempts"][0]["exit_codes"] == [0]


@pytest.mark.parametrize("flags", [[], ["--force"]], ids=["by check", "by verl"])
def test_an_unknown_advantage_estimator_is_named(module_cairn, flags):
    run = Mocked(module_cairn, DAPO, *flags, sets=["algorithm.adv_estimator=grpoo"])
    assert "grpoo" in json.dumps(run.cause())
    if flags:
        assert run.record["attempts"][0]["exit_codes"] == [1]


def test_a_reward_function_that_raises_is_named(module_cairn, tmp_path):
    recipe = own_recipe(tmp_path, "def compute_score(**given):\n    raise LookupError('no such rubric')\n")
    cause = json.dumps(Mocked(module_cairn, recipe).cause())
    assert "no such rubric" in cause
    assert "reward" in cause.lower()


@pytest.mark.full
def test_an_own_model_data_set_and_reward_pass(cairn, tmp_path):
    row = {
        "data_source": "mine",
        "prompt": [{"role": "system", "content": "Be brief. " * 99}, {"role": "user", "content": "Six times seven?"}],
        "reward_model": {"ground_truth": 42},
        "extra_info": {"points": 3},
    }
    shape = {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32, "vocab_size": 128256}
    heads = {"num_attention_heads": 32, "num_key_value_heads": 8, "max_position_embeddings": 131072}
    files = {
        "mine/rows.jsonl": f"{json.dumps(row)}\n" * 5000,
        "weights/Me/Llama/config.json": json.dumps({"model_type": "llama", **shape, **heads}),
    }
    for name, text in files.items():
        (cairn.data / name).parent.mkdir(parents=True)
        (cairn.data / name).write_text(text)
    reward = (
        "def compute_score(data_source, solution_str, ground_truth, extra_info, **more):\n"
        "    assert (data_source, type(ground_truth)) == ('mine', int)\n"
        "    return extra_info['points'] * (f'<answer>{ground_truth}</answer>' in solution_str)\n"
    )
    recipe = own_recipe(tmp_path, reward, "model: Me/Llama\ndata: {train: mine/rows.jsonl, val: mine/rows.jsonl}")
    run = Mocked(cairn, recipe).passed()
    assert max(run.series("critic/score/max")) == 3
    assert run.exercised == {"engine", "scorer"}
    assert run.steps()[-1]["val-core/mine/acc/mean@1"] > 0
    assert json.loads(next(run.folder.rglob("huggingface/config.json")).read_text())["model_type"] == "llama"


@pytest.mark.full
@pytest.mark.parametrize("cann", ["8.5.0", "9.0.0", "9.1.0"], ids=["verl 0.7.1", "verl 0.8.0", "verl 0.9.0"])
def test_dapo_passes_on_the_other_stacks(module_cairn, cann):
    Mocked(module_cairn, DAPO, "--cann", cann, "--runtime", "local").passed()


@pytest.mark.full
def test_forking_changes_no_number_and_the_seed_does(module_cairn):
    forked, plain, reseeded = (
        list(map(numbers, Mocked(module_cairn, DAPO, *flags).passed().steps()))
        for flags in ([], ["--env", "CAIRN_MOCK_FORK=0"], ["--set", "data.seed=1"])
    )
    assert forked == plain != reseeded


@pytest.mark.full
def test_a_local_run_passes_under_an_awkward_path(cairn):
    cairn.data = cairn.folder / ("很长的 名字" * 12) / ("x" * 150)
    Mocked(cairn, DAPO, "--runtime", "local").passed()


@pytest.mark.full
@pytest.mark.parametrize(
    "sets",
    [
        [f"{ACTOR}strategy=fsdp2", f"{ACTOR}use_kl_loss=true", f"{ROLLOUT}top_p=0.7", f"{ROLLOUT}temperature=0.8"],
        ["algorithm.adv_estimator=gae", "critic.ppo_mini_batch_size=16", f"{ROLLOUT}tensor_model_parallel_size=4"],
        ["actor_rollout_ref.model.lora_rank=8", f"{ROLLOUT}load_format=safetensors"],
    ],
    ids=["FSDP2, reference and top-p", "PPO with a critic", "LoRA"],
)
def test_common_variations_pass(module_cairn, sets):
    Mocked(module_cairn, DAPO, sets=sets).passed()


@pytest.mark.full
def test_a_new_learning_rate_is_refused_on_resume_and_applies_with_a_new_optimizer(cairn):
    run = Mocked(cairn, STARTER).passed()
    resume = ("resume", run.folder, "--steps", "3", "--set", f"{ACTOR}optim.lr=1e-5", "--quiet", "--json")
    assert [finding["code"] for finding in cairn(*resume).json["findings"]] == ["optimizer-restored"]
    resumed = cairn(*resume, "--reset-optimizer")
    assert resumed.returncode == 0, resumed.stderr
    before, _, after = run.series("actor/lr")
    assert before != after == 1e-5


LORA_IS_MERGED = """\
import glob, torch, transformers
[base] = glob.glob("/cairn/data/weights/*/*")
base, merged = (transformers.AutoModelForCausalLM.from_pretrained(path, torch_dtype=torch.bfloat16).state_dict()
                for path in (base, "/cairn/data/cache/merged"))
print("changed:", sorted({name.split(".")[-2] for name in base if (base[name] != merged[name]).any()}))
"""


@pytest.mark.full
def test_merging_a_lora_run_gives_the_trained_model(cairn):
    lora = ["model.lora_rank=8", "model.target_modules=[q_proj,v_proj]", "model.lora.merge=true"]
    Mocked(cairn, STARTER, sets=[f"actor_rollout_ref.{setting}" for setting in lora]).passed()
    assert cairn("merge", "last", "--out", cairn.data / "cache/merged").returncode == 0
    (cairn.data / "cache/compare.py").write_text(LORA_IS_MERGED)
    compared = cairn("shell", STARTER, "--mock", "--command", "python /cairn/data/cache/compare.py")
    assert "changed: ['q_proj', 'v_proj']" in compared.stdout, compared.output
