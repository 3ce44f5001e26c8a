import argparse
import json

import pytest
import yaml
from fixtures.exports import portable
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn.export.kuberay import Cluster, ray_job
from cairn.findings import CairnError
from cairn.paths import DATA_PREFIX
from cairn.plan import make_plan, resolve
from cairn.recipe import Overrides, load_recipe, stack_for
from cairn.run_options import RunOptions
from cairn.trainers import entry_point_for, trainer_for
from cairn.trainers.slime.flags import flag_table, flag_words
from cairn.trainers.slime.settings import read_settings
from cairn.trainers.slime.train import Train
from cairn_mock.launch_check.command import Command

REPLAY, VIME, SLIME = "routing_replay_qwen3_30b_a3b", "vime_grpo_qwen3_30b_a3b", "slime_grpo_qwen3_4b"
TYPES = {"int": int, "float": float, "json": json.loads}


def parser_for(trainer, names):
    parser = argparse.ArgumentParser(allow_abbrev=False, exit_on_error=False)
    for name in names:
        flag = flag_table(trainer)[name]
        if flag.kind in ("switch", "toggle"):
            parser.add_argument(f"--{name}", action="store_true")
        else:
            options = {"type": TYPES.get(flag.kind, str), "choices": flag.choices or None}
            parser.add_argument(f"--{name}", nargs="+" if flag.many else None, **options)
    return parser


def flags_of(plan):
    return {name: " ".join(words) for name, words in Command(plan.argv).flags.items()}


@pytest.mark.parametrize("name", [REPLAY, VIME, SLIME])
def test_every_word_of_a_shipped_command_is_a_known_flag_or_its_value(name, plan_of):
    recipe = load_recipe(name)
    plan = plan_of(recipe)
    assert plan.argv[:3] == ("python", "-m", "train") and "--job" in plan.launcher
    assert not Command(plan.argv).repeated
    _, unknown = parser_for(recipe.trainer, flags_of(plan)).parse_known_args(plan.argv[3:])
    assert unknown == []


def test_routing_replay_has_the_launchers_effective_settings(plan_of):
    expected = {
        "actor-num-nodes": 1, "actor-num-gpus-per-node": 8, "rollout-num-gpus": 8, "rollout-num-gpus-per-engine": 8,
        "megatron-to-hf-mode": "bridge", "rm-type": "deepscaler", "num-rollout": 300, "n-samples-per-prompt": 8,
        "rollout-batch-size": 4, "global-batch-size": 32, "rollout-max-response-len": 8192, "eps-clip-high": 0.28,
        "lr": 1e-6, "adam-beta2": 0.98, "tensor-model-parallel-size": 4, "expert-model-parallel-size": 8,
        "expert-tensor-parallel-size": 1, "max-tokens-per-gpu": 20480, "vllm-gpu-memory-utilization": 0.7,
        "vllm-max-model-len": 20480, "num-layers": 48, "hidden-size": 2048, "ffn-hidden-size": 6144,
        "num-attention-heads": 32, "num-query-groups": 4, "kv-channels": 128, "vocab-size": 151936,
        "normalization": "RMSNorm", "norm-epsilon": 1e-6, "rotary-base": 1000000, "num-experts": 128,
        "moe-router-topk": 8, "moe-ffn-hidden-size": 768, "moe-layer-freq": f"[{','.join('1' * 48)}]",
        "moe-router-dtype": "fp32", "moe-token-dispatcher-type": "alltoall", "moe-aux-loss-coeff": 0,
    }  # fmt: skip
    switches = (
        "use-rollout-routing-replay optimizer-cpu-offload sequence-parallel use-flash-attn qk-layernorm swiglu "
        "no-gradient-accumulation-fusion group-query-attention disable-bias-linear moe-grouped-gemm "
        "untie-embeddings-and-output-weights"
    )
    flags = flags_of(plan_of(load_recipe(REPLAY)))
    assert {name: flags.get(name) for name in expected} == {name: str(value) for name, value in expected.items()}
    assert {name: flags.get(name) for name in switches.split()} == dict.fromkeys(switches.split(), "")
    assert not {"moe-permute-fusion", "moe-router-pre-softmax", "ref-load", "colocate"} & set(flags)
    assert flags["load"] == flags["hf-checkpoint"] == "/cairn/data/weights/Qwen/Qwen3-30B-A3B"
    assert flags["eval-prompt-data"] == "aime-2024 /cairn/data/aime-2024-jsonl/aime-2024.jsonl"
    assert flags["save"].endswith("/checkpoints")


@pytest.mark.parametrize("name", [VIME, SLIME])
def test_a_cuda_plan_has_no_ascend_part(name, recipe_with, plan_of):
    plan = plan_of(recipe_with(name, chip="cuda"))
    assert not [word for word in (*plan.argv, *plan.env) if "ASCEND" in word or "NPU" in word or word == "npu"]
    assert "--no-gradient-accumulation-fusion" not in plan.argv
    assert ("--moe-permute-fusion" in plan.argv) == (name == VIME)


def test_values_become_words_by_their_flags_kind(recipe_with, plan_of):
    lines = """settings:
  vllm-enable-prefix-caching: false
  balance-data: false
  qk-layernorm: null
  wandb-group: 8.10
  wandb-team: -team
  rollout-stop: [a b, c]
  apply-chat-template-kwargs: {enable_thinking: false}
  vllm-additional-config.scheduler.on: true"""
    words = Command(plan_of(recipe_with(VIME, lines=lines)).argv).flags
    assert words["no-vllm-enable-prefix-caching"] == []
    assert not {"balance-data", "no-balance-data", "qk-layernorm"} & set(words)
    assert (words["wandb-group"], words["wandb-team"], words["rollout-stop"]) == (["8.10"], ["-team"], ["a b", "c"])
    assert json.loads(*words["apply-chat-template-kwargs"]) == {"enable_thinking": False}
    assert json.loads(*words["vllm-additional-config"]) == {"scheduler": {"on": True}}


@given(st.text().filter(lambda text: text != "--"), st.floats(allow_nan=False, allow_infinity=False), st.integers())
def test_argparse_reads_any_value_back(text, number, whole):
    values = {"wandb-group": text, "entropy-coef": number, "rollout-top-k": whole, "train-env-vars": {"A": text}}
    words = [word for name, value in values.items() for word in flag_words("vime", name, value)]
    assert list(vars(parser_for("vime", values).parse_args(words)).values()) == list(values.values())


@settings(max_examples=60)
@given(st.integers(1, 6), st.integers(1, 16), st.integers(1, 96))
def test_training_gets_exactly_the_devices_that_rollout_leaves(nodes, devices, rollout):
    job = read_settings(
        load_recipe(VIME, Overrides(set=(f"rollout-num-gpus={rollout}",), nodes=nodes, devices=devices))
    )
    assert job.get("actor-num-nodes") * job.get("actor-num-gpus-per-node") == max(nodes * devices - rollout, 0)
    assert job.get("actor-num-gpus-per-node") <= devices


@pytest.mark.parametrize(
    ("name", "settings", "pools"),
    [
        (VIME, ["colocate=true"], (16, 16, 0, 16)),
        (VIME, ["advantage-estimator=ppo"], (8, 8, 0, 16)),
        (SLIME, ["advantage-estimator=ppo"], (4, 8, 4, 16)),
        (SLIME, ["advantage-estimator=ppo", "critic-num-gpus-per-node=2"], (6, 8, 2, 16)),
        (SLIME, ["debug-train-only=true"], (16, 0, 0, 16)),
        (SLIME, ["actor-num-gpus-per-node=4"], (4, 8, 0, 12)),
    ],
)
def test_pools(name, settings, pools, recipe_with):
    found = read_settings(recipe_with(name, *settings)).pools
    assert (found.actor, found.rollout, found.critic, found.needed) == pools


def test_another_model_is_described_from_its_config(recipe_with, plan_of, put_model):
    recipe = recipe_with(SLIME, model="Mine/Small")
    with pytest.raises(CairnError, match=r"config\.json is not at hand"):
        plan_of(recipe)
    shape = {"num_hidden_layers": 6, "hidden_size": 64, "num_attention_heads": 8, "tie_word_embeddings": True}
    put_model("Mine/Small", {"model_type": "qwen2", **shape, "rope_parameters": {"rope_theta": 5e5}})
    flags = flags_of(plan_of(recipe))
    assert (flags["num-layers"], flags["rotary-base"], flags["add-qkv-bias"]) == ("6", "500000", "")
    assert not {"qk-layernorm", "untie-embeddings-and-output-weights", "num-experts"} & set(flags)


def test_reference_and_reward_follow_from_the_head(recipe_with, plan_of, tmp_path):
    assert flags_of(plan_of(recipe_with(SLIME, "use-kl-loss=true")))["ref-load"].endswith("Qwen/Qwen3-4B")
    (tmp_path / "mine.py").write_text("async def score(args, sample): return 1\n")
    lines = "models: {ref: Mine/dist}\nreward: {file: mine.py, function: score}"
    plan = plan_of(recipe_with(SLIME, "megatron-to-hf-mode=raw", "save-interval=null", lines=lines))
    flags = flags_of(plan)
    assert (flags["ref-load"], flags["custom-rm-path"]) == ("/cairn/data/weights/Mine/dist", "mine.score")
    assert plan.env["PYTHONPATH"] == "/cairn/reward" and not {"load", "save"} & set(flags)


def test_steps(recipe_with):
    trainer, recipe = Train("train"), recipe_with(VIME, "num-rollout=null", "num-epoch=2")
    assert trainer.total_steps(recipe, stack_for(recipe)) == 17398 // 32 * 2
    assert trainer.total_steps(trainer.with_steps(recipe, 7), stack_for(recipe)) == 7


def test_only_finished_checkpoints_count(tmp_path):
    (tmp_path / "rollout").mkdir()
    for step in (19, 39, 59, 79):
        (tmp_path / f"iter_{step:07}").mkdir()
        (tmp_path / f"iter_{step:07}/common.pt").touch()
    for step in (19, 39, 79):
        (tmp_path / f"rollout/global_dataset_state_dict_{step}.pt").touch()
    trainer = trainer_for("vime")
    assert trainer.checkpoints(tmp_path) == []
    (tmp_path / "latest_checkpointed_iteration.txt").write_text("59")
    assert [checkpoint.step for checkpoint in trainer.checkpoints(tmp_path)] == [19, 39]


def test_vime_resumes_from_a_named_step_and_slime_in_bridge_mode_refuses(plan_of):
    def resumed(name):
        recipe = load_recipe(name)
        return entry_point_for(recipe).resuming(recipe, stack_for(recipe), "/run/checkpoints/iter_0000049", False)

    flags = flags_of(plan_of(resumed(VIME)))
    assert (flags["load"], flags["ckpt-step"]) == ("/run/checkpoints", "49")
    with pytest.raises(CairnError, match="begins at rollout 0"):
        resumed(SLIME)


@pytest.mark.parametrize(
    ("folder", "data"), [("/cairn/checkpoint", DATA_PREFIX), ("/mine/runs/a/checkpoints", "/mine")]
)
def test_merging_takes_config_and_tokenizer_from_the_original(folder, data):
    recipe = load_recipe(VIME)
    flags = Command(trainer_for("vime").merge_argv(recipe, stack_for(recipe), f"{folder}/iter_0000049", "/to")).flags
    assert flags["origin-hf-dir"] == [f"{data}/weights/Qwen/Qwen3-30B-A3B"]
    assert (flags["output-dir"], flags["vocab-size"]) == (["/to"], ["151936"])


@pytest.mark.parametrize(("name", "variable"), [(SLIME, "SLIME_HOST_IP"), (VIME, "VIME_HOST_IP")])
@pytest.mark.parametrize("mock", [False, True])
def test_the_trainer_never_has_to_ask_the_network_for_its_address(name, variable, mock, recipe_with, root):
    one, two = (make_plan(resolve(recipe_with(name, nodes=n), root, RunOptions(mock=mock))) for n in (1, 2))
    assert one.env[variable] == "127.0.0.1" and flags_of(one)["router-prometheus-host"] == "127.0.0.1"
    assert variable not in two.env and f"--address-in={variable}" in two.command(1)


def test_each_pod_tells_the_trainer_its_own_address(recipe_with, root):
    text, _ = ray_job(portable(recipe_with(SLIME, nodes=2), root, for_pods=True), Cluster())
    cluster = yaml.safe_load(text)["spec"]["rayClusterSpec"]
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        given = group["template"]["spec"]["containers"][0]["env"]
        assert {"name": "SLIME_HOST_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}} in given


def test_what_a_device_or_a_setting_implies(recipe_with, plan_of):
    assert (
        flags_of(plan_of(recipe_with(VIME, lines="unset: [settings.megatron-to-hf-mode]")))["megatron-to-hf-mode"]
        == "bridge"
    )
    assert "use-slime-router" in flags_of(plan_of(recipe_with(SLIME, "use-rollout-routing-replay=true")))
    assert "use-flash-attn" not in flags_of(plan_of(recipe_with(SLIME, "deterministic-mode=true")))
    assert "group-query-attention" not in flags_of(plan_of(recipe_with(SLIME, model="moonshotai/Moonlight-16B-A3B")))


def test_only_slimes_asynchronous_program_on_an_npu_needs_mindspeed_imported(recipe_with, plan_of):
    for name, chip, is_needed in [(SLIME, "a3", True), (SLIME, "cuda", False), (VIME, "a3", False)]:
        argv = plan_of(recipe_with(name, lines="entry: async", chip=chip)).argv
        assert argv[1].endswith("/with_mindspeed.py") == is_needed and argv[argv.index("-m") + 1] == "train_async"


@pytest.mark.parametrize(
    ("settings", "lines", "is_cured", "refusals"),
    [
        ("lr=1e-6", "", False, 0),
        ("use-kl-loss=true", "", True, 0),
        ("use-kl-loss=true colocate=true", "", False, 0),
        ("use-kl-loss=true", "entry: async", False, 1),
    ],
)
def test_a_resume_does_not_sample_from_the_reference(settings, lines, is_cured, refusals, recipe_with):
    recipe, train = recipe_with(VIME, *settings.split(), lines=lines), Train("train")
    resumed = train.resuming(recipe, stack_for(recipe), "/run/checkpoints/iter_0000001", False)
    assert ("keep-old-actor" in resumed.settings, len(train.resume_errors(recipe))) == (is_cured, refusals)
