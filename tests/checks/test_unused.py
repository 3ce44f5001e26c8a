"""A setting that the run would not read gets a finding, and no hint leads to one."""

import random
import re
from fnmatch import fnmatchcase

import pytest

from cairn.recipe import load_recipe, shipped_recipes
from cairn.recipe.aliases import key_knowledge
from cairn.trainers.slime.flags import flag_table
from cairn.trainers.verl.release import known_releases, load_release

SLIME, VIME = "slime_grpo_qwen3_4b", "vime_grpo_qwen3_30b_a3b"
# The case, the reason, and the change after which the setting counts.
UNUSED = [
    ("dapo critic.optim.lr=3e-6", "no critic", "algorithm.adv_estimator=gae"),
    ("dapo critic.optim.lr=1e-5", "no critic", "critic.enable=true"),
    ("dapo @0.7.0 critic.grad_clip=2", "no critic", "algorithm.adv_estimator=gae"),
    ("dapo @0.9.0 critic.model.enable_gradient_checkpointing=false", "no critic", "algorithm.adv_estimator=gae"),
    ("dapo F.fsdp_config.param_offload=true", "no reference model", "algorithm.use_kl_in_reward=true"),
    ("dapo reward.reward_model.rollout.max_num_seqs=8", "no reward model", "reward.reward_model.enable=true"),
    ("dapo reward_model.rollout.max_num_seqs=8", "no reward model", "reward_model.enable=true"),
    ("dapo L.topk=16", "no teacher", "distillation.enabled=true"),
    ("dapo A.kl_loss_type=mse", "no KL term", "A.use_kl_loss=true"),
    ("dapo algorithm.lam=0.9", "advantage estimators", "algorithm.adv_estimator=gae"),
    ("dapo algorithm.gamma=0.9", "advantage estimators", "algorithm.adv_estimator=reinforce_plus_plus"),
    ("dapo A.tau_pos=2", "policy losses", "A.policy_loss.loss_mode=sapo"),
    ("dapo A.tau_pos=2", "policy losses", "M.external_lib=my_losses"),
    ("dapo A.optim.min_lr_ratio=0.1", "does not decay", "A.optim.warmup_style=cosine"),
    ("dapo M.lora_alpha=32", "no LoRA", "M.lora_rank=8"),
    ("dense M.lora.alpha=64", "no LoRA", "M.lora.rank=8"),
    ("dense M.enable_gradient_checkpointing=true", "Megatron trains", "model_engine=dp"),
    ("dapo A.fsdp_config.offload_policy=true", "FSDP2", "A.strategy=fsdp2"),
    ("dapo R.engine_kwargs.sglang.attention_backend=ascend", "another inference engine", "R.name=sglang"),
    ("dapo A.ppo_micro_batch_size_per_gpu=4", "sized by tokens", "A.use_dynamic_bsz=false"),
    # The rollout's budget follows the actor's.
    ("dapo A.use_dynamic_bsz=false A.ppo_max_token_len_per_gpu=30000", "fixed size", "A.use_dynamic_bsz=true"),
    (f"{SLIME} critic-lr=1e-5", "no critic", "advantage-estimator=ppo"),
    (f"{VIME} tis-clip=3", "importance sampling", "use-tis=true"),
    (f"{SLIME} micro-batch-size=4", "sized by tokens", "use-dynamic-batch-size=false"),
]


def unused(report):
    return [finding for finding in report.findings if finding.code == "unused-setting"]


@pytest.mark.parametrize(("line", "reason", "change"), UNUSED)
def test_a_setting_is_reported_until_its_feature_is_on(case, line, reason, change):
    (finding,) = unused(case(line).report)
    setting = case.spelt_out(line.split()[-1])
    assert (finding.severity, finding.where) == ("warning", f"--set {setting}")
    assert reason in finding.message
    kept = [word for word in line.split() if word.partition("=")[0] != change.partition("=")[0]]
    assert unused(case(" ".join([*kept, change])).report) == []


@pytest.mark.parametrize(
    "line",
    [
        "dense A.use_kl_loss=false",  # the base's reference model is turned off, not forgotten
        "dapo critic.enable=false F.fsdp_config.param_offload=false",
        "dapo reward.reward_model.enable=false reward.reward_model.rollout.max_num_seqs=8",
        "dapo trainer.critic_warmup=5",  # it delays the actor's updates even without a critic
        f"{SLIME} num-critic-only-steps=5",  # and so does this
        "dapo +critic.my_own_key=1",
        "dapo critic.optim.lr=3e-6 algorithm.adv_estimator=7",
    ],
)
def test_no_false_alarm(case, line):
    assert unused(case(line).report) == []


def test_a_key_counts_if_one_that_follows_it_does(case):
    line = "dapo @0.7.1 A.use_dynamic_bsz=false A.ppo_max_token_len_per_gpu=30000"
    assert len(unused(case(line).report)) == 1
    assert unused(case(f"{line} R.log_prob_use_dynamic_bsz=true").report) == []


@pytest.mark.parametrize("name", shipped_recipes())
def test_shipped_recipes_have_no_unused_setting(case, name):
    releases = [f"@{release}" for release in known_releases()] if load_recipe(name).trainer == "verl" else [""]
    assert [finding for release in releases for finding in unused(case(f"{name} {release}").report)] == []


def test_one_finding_covers_a_files_settings_for_one_feature(case, write_recipe):
    path = write_recipe("settings:\n  critic:\n    ppo_epochs: 2\n    shuffle: true\n    optim: {lr: 1, clip_grad: 2}")
    (finding,) = unused(case(str(path)).report)
    assert finding.where.endswith("mine.yaml:5")
    assert finding.message.endswith("critic.optim.lr and 1 more have no effect: this run has no critic.")


@pytest.mark.parametrize(
    "key", ["actor.optim.lr", "actor.ppo_mini_batch_size", "actor.ppo_max_token_len_per_gpu", "model.lora_rank"]
)
@pytest.mark.parametrize("more", ["", "algorithm.adv_estimator=gae"])
def test_a_key_without_its_first_part_leads_to_the_actor(case, key, more):
    assert case(f"dapo {key}=4 {more}").finding("unknown-key").fix == f"Did you mean actor_rollout_ref.{key}?"


@pytest.mark.parametrize(
    ("line", "code"), [("dapo critic.optim.lrr=1", "unknown-key"), (f"{SLIME} critic_lr=1", "slime-unknown-flag")]
)
def test_a_slip_in_an_unused_key_says_so(case, line, code):
    fix = case(line).finding(code).fix
    assert "no critic" in fix
    assert "Did you mean" not in fix


@pytest.mark.parametrize("seed", range(6))
def test_following_a_hint_never_gives_a_setting_without_effect(case, seed):
    draw = random.Random(seed)
    name, engine = draw.choice([("dapo", "dp"), ("dense", "megatron")])
    release = draw.choice(["0.7.1", "0.8.0", "0.9.0"])
    defaults = load_release(release, engine).defaults
    keys = draw.sample([key for key, value in defaults.items() if type(value) is int and key.count(".") > 1], 12)
    slips = {draw.choice([f"{key}x", key.partition(".")[2]]) for key in keys}
    fixes = " ".join(error.fix for error in case(f"{name} @{release} " + " ".join(f"{key}=3" for key in slips)).errors)
    offered = set(re.findall(r"Did you mean (\S+)\?", fixes))
    assert offered
    report = case(f"{name} @{release} " + " ".join(f"{key}=3" for key in offered)).report
    assert [f for f in report.findings if f.code in ("unused-setting", "ignored-key") and "--set" in f.where] == []


@pytest.mark.parametrize("trainer", ["verl", "slime"])
def test_the_table_names_only_settings_that_exist(trainer):
    names = {*flag_table("slime"), *flag_table("vime")}
    if trainer == "verl":
        releases = [load_release(version, engine) for version in known_releases() for engine in ("dp", "megatron")]
        names = {key for release in releases for key in release.defaults}
    for entry in key_knowledge(trainer)["conditional"]:
        assert set(entry["needs"]) <= names
        for pattern in entry["keys"]:
            assert any(fnmatchcase(name, pattern) or f"{name}.*" == pattern for name in names), pattern
