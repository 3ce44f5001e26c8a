"""A user's whole project, and verl's other entry points, with the published verl."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from fixtures.mocked import repeatable

from cairn import api

pytestmark = [pytest.mark.trainer, pytest.mark.docker]

SFT, ASYNC, GRPO = "sft_qwen2_5_0_5b", "async_qwen2_5_0_5b", "grpo_qwen2_5_0_5b"
PATCH = """\
--- a/verl/base_config.py
+++ b/verl/base_config.py
@@ -15,2 +15,3 @@
 import collections
+print("verl is patched")
 from dataclasses import FrozenInstanceError, dataclass, fields
--- a/docs/index.rst
+++ b/docs/index.rst
@@ -1 +1 @@
-old
+new
"""


def passed(cairn, *words, **options):
    result = cairn(*words, "--quiet", "--json", **options)
    assert (result.returncode, result.json.get("status")) == (0, "passed"), result.stderr
    return result.json


def numbers(run):
    return [repeatable(step) for step in api.read_metrics(run).values()]


def test_a_project_runs_from_its_recipe_and_replays_elsewhere_with_the_same_metrics(cairn, project, tmp_path):
    first = Path(passed(cairn, "run", project.recipe, "--mock")["dir"])
    assert "my dataset has ['my/logic', 'my/math', 'openai/gsm8k']" in (first / "run.log").read_text()
    assert "humanize" in json.loads((first / "run.json").read_text())["packages"]
    elsewhere = shutil.copytree(first, tmp_path / "elsewhere/run").parent
    shutil.rmtree(project.folder)
    again = passed(cairn, "replay", "run", "--strict", cwd=elsewhere)
    assert numbers(again["dir"]) == numbers(first)
    changed = elsewhere / "run/code/rewards/parse.py"
    changed.write_text(changed.read_text().replace("m[-1]", "m[0]"))
    refused = cairn("replay", "run", "--strict", "--json", cwd=elsewhere)
    assert (refused.returncode, [each["key"] for each in refused.json["differences"]]) == (1, ["code/rewards/parse.py"])


@pytest.mark.full
def test_a_project_runs_on_two_nodes(cairn, project):
    run = Path(passed(cairn, "run", project.recipe, "--mock", "--nodes", "2")["dir"])
    assert (run / "node1.log").exists()


@pytest.mark.full
def test_a_project_runs_as_an_exported_script(cairn, project, tmp_path):
    assert cairn("build", "--recipe", project.recipe, "--mock").returncode == 0
    assert cairn("export", project.recipe, "--mock", "--to", "sh", "--out", "run.sh").returncode == 0
    shutil.rmtree(project.folder)
    variables = {**os.environ, "DATA_PATH": str(tmp_path / "other"), "RUN_ID": "job"}
    done = subprocess.run(["bash", tmp_path / "run.sh"], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]
    assert api.read_metrics(tmp_path / "other/runs/job/run.log")[2]["val-aux/my/logic/digits/mean@1"] == 5


@pytest.mark.full
@pytest.mark.parametrize("runtime", ["docker", "local"])
def test_a_patch_reaches_the_trainer_and_one_that_does_not_apply_is_explained(cairn, project, runtime):
    def shell(recipe):
        return cairn(
            "shell", recipe, "--mock", "--runtime", runtime, "--command", "python -c 'import verl.base_config'"
        )

    project.edit("recipes/mine.yaml", "packages:", "patches: {verl: fix.patch}\npackages:")
    project.write("recipes/fix.patch", PATCH)
    result = shell(project.recipe)
    assert ("verl is patched" in result.stdout, "left out: docs/index.rst" in result.stderr) == (True, True), (
        result.output
    )
    project.edit("recipes/fix.patch", " import collections", " import other")
    result = shell(project.recipe)
    assert (result.returncode, "does not apply to verl 0.8.0" in result.stderr) == (1, True), result.output
    if runtime == "local":  # the stack's own environment is shared
        assert "patched" not in shell(GRPO).stdout


def test_a_package_that_needs_another_pin_is_refused_by_name(cairn, project):
    project.edit("recipes/mine.yaml", "[humanize]", "['opencv-contrib-python==4.12.0.88']")  # needs numpy 2
    [finding] = cairn("lock", "--recipe", project.recipe, "--json").json["findings"]
    assert (finding["code"], "numpy" in " ".join(finding["evidence"])) == ("package-conflict", True)


@pytest.mark.full
def test_sft_feeds_grpo_which_feeds_an_evaluation(cairn):
    sft = passed(cairn, "run", SFT, "--mock")
    grpo = passed(cairn, "run", GRPO, "--mock", "--model", "run:last")
    evaluation = passed(cairn, "eval", "last", "--mock", "--samples", "4", "--data", "gsm8k", "--data", "math")
    assert [(each["run"], each["step"]) for each in evaluation["lineage"]] == [(grpo["id"], 2), (sft["id"], 2)]
    score = evaluation["scores"]["openai/gsm8k"]
    assert 0 < score["low"] < score["mean"] < score["high"] < 1
    assert (score["samples"], len(evaluation["scores"])) == (18 * 4, 2)
    assert f"runs/{grpo['id']}/merged/step-2" in json.loads(Path(evaluation["dir"], "run.json").read_text())["inputs"]


def test_the_asynchronous_recipe_trains(cairn):
    run = passed(cairn, "run", ASYNC, "--mock")
    assert (run["depth"], len(run["criteria"])) == ("train", 6)


@pytest.mark.full
def test_an_asynchronous_run_with_a_broken_sync_fails(cairn):
    result = cairn("run", ASYNC, "--mock", "--quiet", "--json", env={"CAIRN_MOCK_FAULT": "drop_sync"})
    assert [each["code"] for each in result.json["criteria"] if not each["passed"]] == ["mock-weight-sync"]


@pytest.mark.full
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"extends: {SFT}", ["--nodes", "2"]),
        (
            f"extends: {SFT}\nunset: [settings.engine]",
            ["--set", "model_engine=megatron", "--set", "engine.tensor_model_parallel_size=2"],
        ),
        (f"extends: {ASYNC}", []),
        (f"extends: {GRPO}\nentry: one-step-off", ["--devices", "2", "--set", "rollout.n_gpus_per_node=1"]),
    ],
    ids=["sft-on-two-nodes", "sft-with-megatron", "fully-async", "one-step-off"],
)
def test_an_entry_trains_resumes_and_merges(cairn, text, words):
    (cairn.folder / "mine.yaml").write_text(f"version: 1\n{text}\n")
    passed(cairn, "run", "mine.yaml", "--mock", *words)
    assert passed(cairn, "resume", "last", "--steps", "6")["step"] == 6
    assert list(Path(cairn("merge", "last", "--json").json["dir"]).glob("*.safetensors"))
