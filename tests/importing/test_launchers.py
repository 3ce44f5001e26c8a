"""Whole launchers in each of upstream's styles, and Cairn's own exported scripts."""

import shutil
from pathlib import Path

import pytest
from fixtures.exports import portable
from fixtures.scripts import import_script

from cairn.export import shell_script
from cairn.findings import has_errors
from cairn.recipe import Overrides, load_recipe, shipped_recipes, stack_for
from cairn.trainers import check_recipe, entry_point_for
from cairn.trainers.base import Paths

STYLES = ["arrays.sh", "ray_job.sh", "flags.sh"]
PATHS = Paths({"model": "/m", "teacher": "/t", "ref": "/r"}, {"train": ("/a",), "val": ("/b",)}, None, "/r", "/c", "/j")


@pytest.fixture(autouse=True)
def launchers(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "launchers", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def meaning(recipe):
    """All that a recipe makes the trainer do, whatever it calls its keys."""
    stack = stack_for(recipe)
    call = entry_point_for(recipe).invocation(recipe, stack, PATHS, None)
    words = sorted(call.argv) if recipe.trainer == "verl" else sorted(" ".join(call.argv).split(" --"))
    head = (stack.cann, recipe.chip, recipe.nodes, recipe.devices, recipe.all_models, recipe.data)
    return head, words, {**call.env, **recipe.env}


@pytest.mark.parametrize("name", STYLES)
def test_argv_is_what_bash_passes(name, bash):
    env, arguments = {"NNODES": "2", "BATCH": "64", "ROTARY_BASE": "5000"}, ["trainer.project_name=a b"]
    for options in ({}, {"env": env, "arguments": arguments}):
        passed = bash(name, **options)
        assert list(import_script(Path(name), **options).argv) == passed[2 if passed[0] == "-m" else 1 :]


@pytest.mark.parametrize("name", STYLES)
def test_written_recipe_is_the_checked_one(name):
    imported = import_script(Path(name))
    Path("out.yaml").write_text(imported.text)
    assert meaning(load_recipe("out.yaml")) == meaning(imported.recipe)
    assert not has_errors(
        [*imported.findings, *check_recipe(imported.recipe, stack_for(imported.recipe), None).findings]
    )
    assert "/root" not in imported.text and "/home" not in imported.text


def test_head_and_origins():
    recipe = import_script(Path("arrays.sh")).recipe
    assert (recipe.model, recipe.data) == ("Qwen/Qwen3-30B-A3B-Base", {"train": ("gsm8k",), "val": ("gsm8k",)})
    assert (recipe.nodes, recipe.devices, recipe.env) == (1, 16, {"TASK_QUEUE_ENABLE": "1"})
    assert recipe.settings["model_engine"] == "megatron"
    assert recipe.where_setting("data.train_batch_size") == "arrays.sh:27"


def test_dapo_entry_point_keeps_its_defaults_and_runtime_env():
    recipe = import_script(Path("ray_job.sh")).recipe
    assert recipe.settings["reward.reward_manager.name"] == "dapo"
    assert recipe.env == {"TORCH_NCCL_AVOID_RECORD_STREAMS": "1"}


def test_dynamic_sampling_takes_a_release_that_has_it():
    recipe = import_script(Path("ray_job.sh")).recipe
    script = Path("ray_job.sh")
    script.write_text(script.read_text().replace("filter_groups.enable=False", "filter_groups.enable=True"))
    versions = [stack_for(each).trainer_version[:3] for each in (recipe, import_script(script).recipe)]
    assert versions == ["0.8", "0.9"]


def test_slime_keeps_only_flags_that_cairn_does_not_derive():
    recipe = import_script(Path("flags.sh"), env={"ROTARY_BASE": "5000"}).recipe
    assert (recipe.trainer, recipe.devices, recipe.models) == ("slime", 8, {"ref": "Qwen/Qwen3-4B_torch_dist"})
    assert {"num-layers", "actor-num-gpus-per-node", "load", "save"}.isdisjoint(recipe.settings)
    assert (recipe.settings["rotary-base"], recipe.where_setting("rotary-base")) == (5000, "models/small.sh:1")
    assert (recipe.settings["rollout-top-k"], recipe.env) == (-1, {"NCCL_NVLS_ENABLE": "0"})


@pytest.mark.parametrize("name", shipped_recipes())
def test_exported_script_comes_back(name):
    recipe = load_recipe(name)
    Path("exported.sh").write_text(shell_script(portable(recipe, Path("data"))))
    imported = import_script(Path("exported.sh"))
    assert meaning(imported.recipe) == meaning(recipe)
    assert imported.recipe.env == recipe.env
    assert imported.findings == ()
    difference = import_script(Path("exported.sh"), base=name).text
    version = f"stack: {{version: {stack_for(recipe).trainer_version}}}"
    assert difference.splitlines()[1:] == ["version: 1", f"extends: {name}", version]


def test_awkward_text_comes_back():
    text = "it's ${x}, 1 \\ 中"
    recipe = load_recipe("dapo_qwen3_8b", Overrides(set=(f"trainer.experiment_name={text}",), env=(f"NOTE={text}",)))
    Path("exported.sh").write_text(shell_script(portable(recipe, Path("data"))))
    back = import_script(Path("exported.sh")).recipe
    assert (back.settings["trainer.experiment_name"], back.env) == (text, {"NOTE": text})


@pytest.mark.parametrize(("name", "base"), [("ray_job.sh", "dapo_qwen3_14b"), ("flags.sh", "slime_grpo_qwen3_4b")])
def test_base_changes_the_text_but_not_the_meaning(name, base):
    alone = import_script(Path(name), overrides=Overrides(chip=load_recipe(base).chip))
    Path("out.yaml").write_text(text := import_script(Path(name), base=base).text)
    assert meaning(load_recipe("out.yaml")) == meaning(alone.recipe)
    assert "grpo\n" not in text.replace(base, "") and "cann" not in text and "input-key" not in text


@pytest.mark.parametrize("name", STYLES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_editors_save_it(name, encoding):
    clean = import_script(Path(name))
    for file in (Path(name), Path("models/small.sh")):
        lines = [line.replace("    ", "\t") for line in file.read_text().splitlines()]
        lines = [f"{line}\t# 注释：（不要改）“x”" if line.endswith(")") else line for line in lines]
        file.write_bytes("\r\n".join(lines).encode(encoding))
    assert import_script(Path(name)) == clean
