"""What a reviewer would find by eye, and what cannot be evaluated."""

import pytest
from fixtures.scripts import import_script
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn.findings import CairnError
from cairn.importing.locations import data_name, model_name
from cairn.recipe import Overrides
from cairn.trainers.verl.importer.hydra_values import parse_value
from cairn.trainers.verl.overrides import hydra_value

SLIME = "python train.py --hf-checkpoint Qwen/Qwen3-4B --prompt-data /d/my/t.jsonl"


def found(imported, code):
    return [(finding.severity, finding.where) for finding in imported.findings if finding.code == code]


def message(imported, code):
    return next(finding.message for finding in imported.findings if finding.code == code)


def test_setting_given_twice(verl):
    imported = verl("\\\n data.seed=1 trainer.save_freq=5 \\\n data.seed=2 trainer.save_freq=5")
    assert found(imported, "duplicate-setting") == [("warning", "run.sh:3")]
    assert "1 at run.sh:2" in message(imported, "duplicate-setting")
    assert imported.recipe.settings["data.seed"] == 2


def test_flag_given_twice_in_text_variables(write):
    imported = import_script(write(f'A="--lr 1e-6"\nB="--lr 2e-6"\n{SLIME} $A $B --vllm-max-model-len 9'))
    assert found(imported, "duplicate-setting") == [("warning", "run.sh:2")]
    assert (imported.recipe.trainer, imported.recipe.settings["lr"]) == ("vime", 2e-6)


@pytest.mark.parametrize("value", ["$SEED", "1${SEED}", "$((SEED + 1))", "${SEED%x}", "${SEED:?}"])
def test_undefined_variable_in_a_setting(verl, value):
    imported = verl("data.seed=$seed", f"seed={value}")
    assert found(imported, "undefined-variable") == [("error", "run.sh:2")]
    assert "$SEED, which is not defined (read at run.sh:1)" in message(imported, "undefined-variable")
    assert "data.seed" not in imported.recipe.settings and "# INCOMPLETE" in imported.text
    assert not found(verl("data.seed=$seed", f"seed={value}", env={"SEED": "3"}), "undefined-variable")


def test_undefined_variable_that_costs_no_setting(verl):
    before = 'export PYTHONPATH=/x:$PYTHONPATH\nif [ -z "$A" ]; then A=1; fi'
    imported = verl('"${MORE[@]}" data.val_files=$ROOT/gsm8k/test.parquet', before)
    assert found(imported, "undefined-variable") == [("warning", "run.sh:3")] * 2
    assert imported.recipe.data["val"] == ("gsm8k",)


@pytest.mark.parametrize(
    ("ending", "line", "cause"),
    [
        ("\\ \n", 1, "space"),
        ("\\ # why\n", 1, "space"),
        ("\n", 1, "lacks"),
        ("\\\n # data.shuffle=False \\\n", 2, "comment"),
        ("\\\n\n", 2, "empty line"),
    ],
)
@pytest.mark.parametrize("lost", ["data.seed=1", "+data.seed=1", "model_engine=megatron"])
def test_broken_continuation(verl, ending, line, cause, lost):
    imported = verl(f"{ending}  {lost} \\\n  trainer.save_freq=5")
    assert [(f.code, f.where) for f in imported.findings if f.severity == "error"] == [
        ("broken-continuation", f"run.sh:{line}")
    ]
    assert cause in message(imported, "broken-continuation")
    assert f"{lost.partition('=')[0]}, trainer.save_freq" in message(imported, "broken-continuation")


@pytest.mark.parametrize(
    "before",
    [
        "n=$(python3 count.py)",
        "n=$((RANDOM % 5))",
        "if [ -d /no/such/folder ]; then n=1; else n=2; fi",
        "n=1; ping -c1 x && n=2",
        "n=0; for host in $(cat /no/hosts); do n=$((n + 1)); done",
        "n=0; while read line; do ((n++)); done < /no/hosts",
        "n=0; for i in 1 2 3; do if lookup $i; then break; fi; n=$i; done",
        "f() { n=1; lookup && return; n=2; }; f",
        "case $(uname -m) in arm*) n=1 ;; *) n=2 ;; esac",
        "n=$((1 / 0))",
    ],
)
def test_what_only_the_machine_knows_is_not_guessed(verl, before):
    imported = verl("data.seed=$n", before)
    assert found(imported, "cannot-evaluate") == [("error", "run.sh:2")]
    assert "run.sh:1" in message(imported, "cannot-evaluate")
    assert "data.seed" not in imported.recipe.settings


def test_arguments_added_under_an_unknown_condition(verl):
    imported = verl('"${A[@]}"', "A=(data.seed=1)\nif lookup; then A+=(data.shuffle=False); fi")
    assert [severity for severity, _ in found(imported, "cannot-evaluate")] == ["error"]
    assert imported.recipe.settings["data.seed"] == 1


def test_launch_on_the_head_node_after_waiting_for_the_others(write):
    script = """
    source /usr/local/Ascend/ascend-toolkit/set_env.sh
    [ -d /no/such/data ] || { echo "no data"; exit 1; }
    me=$(ifconfig eth0 | awk '{print $2}')
    if [ "$me" = 192.0.2.1 ]; then
      ray start --head
      while true; do
        if [ "$(ray status | grep -c NPU)" -eq 2 ]; then
          bash ./inner/train.sh trainer.nnodes=2
          break
        fi
        sleep 5
      done
    else
      until ray start --address=192.0.2.1:6379; do sleep 5; done
    fi
    """
    write(
        'python -m verl.trainer.main_ppo actor_rollout_ref.model.path=A/B data.train_files=x/y.parquet "$@"',
        "inner/train.sh",
    )
    imported = import_script(write(script))
    assert (imported.recipe.nodes, [f for f in imported.findings if f.severity == "error"]) == (2, [])
    assert "run.sh:2: source /usr/local/Ascend/ascend-toolkit/set_env.sh" in imported.findings[-1].evidence[0]


def test_other_faults_are_errors(verl, write):
    assert found(verl("", "source ./common.sh"), "unread-source") == [("error", "run.sh:1")]
    assert found(verl("data.seed=$s; done", "for s in 1 2; do"), "several-launches") == [("error", "run.sh:2")]
    assert found(verl("trainer.project_name=a b"), "bad-argument") == [("error", "run.sh:1")]
    assert found(verl("trainer.logger=console,wandb"), "bad-argument") == [("error", "run.sh:1")]
    assert found(verl("'trainer.project_name=${oc.env:X}'"), "cannot-evaluate") == [("error", "run.sh:1")]
    assert found(verl("--config-name mine"), "cannot-evaluate") == [("error", "run.sh:1")]
    assert found(import_script(write(f"{SLIME} --lr $LR")), "bad-argument") == [("error", "run.sh:1")]
    assert found(import_script(write(SLIME.replace("train.py", "train_mine.py"))), "entry-point")


def test_sourced_neighbours(verl, write):
    write("SEED=3", "set_env.sh")
    write("FREQ=5", "conf/more.sh")
    before = "source /usr/local/Ascend/nnal/atb/set_env.sh\n. ./set_env.sh\n. /home/lin/job/conf/more.sh"
    imported = verl("data.seed=$SEED trainer.save_freq=$FREQ", before)
    assert (imported.recipe.settings["data.seed"], imported.recipe.settings["trainer.save_freq"]) == (3, 5)
    assert ("warning", "run.sh:3") in found(imported, "other-file")


def test_guard_that_exits_names_the_variable(verl):
    with pytest.raises(CairnError) as raised:
        verl("", 'if [ -z "$BASE" ]; then\n echo "set BASE" >&2\n exit 1\nfi')
    finding = raised.value.findings[0]
    assert (finding.where, "set BASE" in finding.message, "--env BASE=" in finding.fix) == ("run.sh:3", True, True)


def test_personal_path_is_named_where_it_is_written(verl):
    imported = verl("data.val_files=$D/v.parquet trainer.rollout_data_dir=$D/dump", "D=/home/lin/sums")
    assert found(imported, "personal-path").count(("warning", "run.sh:1")) == 2
    assert imported.recipe.data["val"] == ("sums/v.parquet",) and "lin" not in imported.text


def test_secrets_are_shown_nowhere(verl, write):
    before = "export WANDB_API_KEY=hunter2hunter2\nwandb login hunter2hunter2"
    words = "+ray_kwargs.ray_init.runtime_env.env_vars.HF_TOKEN=hunter2hunter2"
    for imported in (verl(words, before), import_script(write(f"{SLIME} --wandb-key hunter2hunter2"))):
        assert "hunter2" not in repr(imported) and "a secret" in repr(imported.findings)


def test_hydra_references_configs_and_reward_file(verl, write):
    write("defaults: [ppo_megatron_trainer, _self_]\ndata:\n  seed: 4\n  max_response_length: 99", "conf/mine.yaml")
    write("def score(**kwargs): return 0", "rewards/mine.py")
    words = "--config-path=/elsewhere/conf --config-name=mine"
    words += " 'actor_rollout_ref.rollout.max_model_len=${data.max_response_length}'"
    imported = verl(f"{words} custom_reward_function.path=/elsewhere/rewards/mine.py custom_reward_function.name=score")
    recipe = imported.recipe
    assert (recipe.settings["actor_rollout_ref.rollout.max_model_len"], recipe.settings["model_engine"]) == (
        99,
        "megatron",
    )
    assert recipe.where_setting("data.seed") == "conf/mine.yaml:3"
    assert "file: rewards/mine.py\n  function: score" in imported.text


def test_megatron_named_only_as_the_strategy(verl):
    imported = verl("actor_rollout_ref.actor.strategy=megatron actor_rollout_ref.actor.model_engine=megatron")
    assert [key for key in imported.recipe.settings if key.endswith("model_engine")] == ["model_engine"]
    assert found(imported, "setting-added") == [("warning", "run.sh:1")]


def test_teacher_devices_count_in_the_head(verl):
    teacher = "distillation.enabled=True distillation.teacher_models.teacher_model.model_path=Qwen/Qwen3-4B"
    recipe = verl(f"{teacher} trainer.n_gpus_per_node=4 distillation.n_gpus_per_node=2 distillation.nnodes=1").recipe
    assert (recipe.devices, recipe.models) == (6, {"teacher": "Qwen/Qwen3-4B"})
    assert "trainer.n_gpus_per_node" not in recipe.settings


def test_flags_win_over_the_script(verl):
    overrides = Overrides(set=("data.seed=2",), env=("N=3", "OTHER=x"), model="A/B", chip="a3", unset=("data.shuffle",))
    recipe = verl("data.seed=1 data.shuffle=False trainer.nnodes=$N", overrides=overrides).recipe
    assert (recipe.model, recipe.chip, recipe.nodes, recipe.env) == ("A/B", "a3", 3, {"OTHER": "x"})
    assert (recipe.settings["data.seed"], recipe.where_setting("data.seed")) == (2, "--set data.seed=2")
    assert "data.shuffle" not in recipe.settings


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("meta-llama/Llama-3.1-8B", "meta-llama/Llama-3.1-8B"),
        ("/mnt/x/meta-llama/Llama-3.1-8B/", "meta-llama/Llama-3.1-8B"),
        ("models/qwen3-8b-base", "Qwen/Qwen3-8B-Base"),
        ("../verlData/weights/Own/Tuned", "Own/Tuned"),
        ("/h/.cache/hub/models--Org--Big/snapshots/ab12", "Org/Big"),
        ("/home/lin/sft/global_step_5/huggingface", "local/sft-global_step_5-huggingface"),
    ],
)
def test_model_names(path, name):
    assert model_name(path) == name


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("~/data/gsm8k/train.parquet", "gsm8k"),
        ("~/data/gsm8k/test.parquet", "gsm8k/test.parquet"),
        ("~/data/gsm8k_tools/train.parquet", "gsm8k_tools/train.parquet"),
        ("/x/DAPO-Math-17k/data/dapo-math-17k.parquet", "dapo-math-17k"),
        ("data/rlhf/rl/train.parquet", "rlhf/rl/train.parquet"),
        ("/data/sums.parquet", "sums/sums.parquet"),
    ],
)
def test_data_names(path, name):
    assert data_name(path, "train", "verl") == name


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("ab1 ,:'\"\\[]{}=.-中")
KEYS = st.text("abc_", min_size=1)


@given(
    st.recursive(
        SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3), max_leaves=6
    )
)
def test_values_that_cairn_writes_for_hydra_are_read_back(value):
    assert repr(parse_value(hydra_value(value))) == repr(value)


# No spaces: Hydra keeps one that follows a final colon, which means nothing in a setting.
@given(st.text("ab1,:'\"\\[]{}.-e_", min_size=1, max_size=12))
@settings(max_examples=500)
def test_a_value_that_hydra_takes_is_read_as_hydra_reads_it(text):
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        return
    if not override.is_sweep_override():
        assert repr(parse_value(text)) == repr(override.value())
