"""The life cycle with the published verl, Ray and the Docker daemon."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from fixtures.mocked import repeatable
from fixtures.watching import wait_for

from cairn.files import Document, validate
from cairn.images import ensure_environment, image_tag
from cairn.paths import IMAGES
from cairn.recipe import load_recipe, shipped_recipes
from cairn.stack import host_arch, resolve_stack

pytestmark = pytest.mark.trainer
NO_DOCKER = {"DOCKER_HOST": "unix:///nonexistent/docker.sock"}
ODD_TEXT = """a b, 'c' "d" ${e} 实验"""
REWARD_ARGUMENTS = "reward.custom_reward_function.reward_kwargs"
REWARD = """\
import pathlib

def compute_score(data_source, solution_str, ground_truth, extra_info=None, note=None, **_):
    pathlib.Path("note").write_text(note)
    return float(ground_truth in solution_str)
"""


def test_two_runs_at_once_pass_with_docker_out_of_reach(watcher):
    cairn = watcher.cairn
    (cairn.folder / "reward.py").write_text(REWARD)
    (cairn.folder / "mine.yaml").write_text("version: 1\nextends: dapo_qwen3_8b\nreward: {file: reward.py}\n")
    odd = [f"--set={key}={ODD_TEXT}" for key in ("trainer.experiment_name", f"{REWARD_ARGUMENTS}.note")]
    started = [watcher.start(*words, "--mock", env=NO_DOCKER) for words in (["dapo_qwen3_8b"], ["mine.yaml", *odd])]
    for process, folder in started:
        result = cairn.finish(process)
        assert result.returncode == 0, result.stderr
        assert (result.json["status"], result.json["depth"], result.json["runtime"]) == ("passed", "train", "local")
        assert "Using the local runtime" in result.stderr
        assert validate(Document("run.json", watcher.record(folder)), "run") == []
        assert [step["step"] for step in cairn("metrics", folder.name, "--json").json["steps"]] == [1, 2]
        watcher.assert_nothing_left(folder)
    assert (started[1][1] / "work/note").read_text() == ODD_TEXT


@pytest.mark.parametrize(
    ("runtime", "number"), [("local", signal.SIGINT), pytest.param("docker", signal.SIGTERM, marks=pytest.mark.docker)]
)
def test_a_signal_leaves_nothing_but_a_stopped_record(watcher, runtime, number):
    process, folder = watcher.start("dapo_qwen3_8b", "--mock", "--runtime", runtime, start_new_session=True)
    watcher.until_logged(folder, "TaskRunner", process)
    assert len(watcher.processes(folder)) > 3
    os.killpg(process.pid, number)  # as a terminal does
    result = watcher.cairn.finish(process)
    assert (result.returncode, result.json["status"]) == (128 + number, "stopped")
    assert watcher.record(folder)["status"] == "stopped"
    watcher.assert_nothing_left(folder)


def assert_merges(cairn, folder, step, cann="8.x", version=None):
    merged = cairn("merge", folder, "--json")
    assert (merged.returncode, merged.json["step"]) == (0, step), merged.stderr
    load = (
        "import sys, transformers as t;"
        "model, info = t.AutoModelForCausalLM.from_pretrained(sys.argv[1], output_loading_info=True);"
        "assert not info['missing_keys'], info;"
        "print(model(**t.AutoTokenizer.from_pretrained(sys.argv[1])('1', return_tensors='pt')).logits.isfinite().all())"
    )
    python = ensure_environment(resolve_stack("verl", cann, version=version))
    loaded = subprocess.run([python, "-c", load, merged.json["dir"]], capture_output=True, text=True)
    assert loaded.stdout.strip() == "tensor(True)", loaded.stderr


@pytest.mark.docker
def test_two_nodes_lose_a_worker_resume_and_merge(watcher):
    cairn = watcher.cairn
    process, folder = watcher.start("dapo_qwen3_14b", "--mock", "--steps", "7", "--set", "trainer.save_freq=2")
    watcher.until_logged(folder, "Ray is up, with 2 x", process)
    head, worker = watcher.containers(folder)
    [network] = head.attrs["NetworkSettings"]["Networks"]
    described = head.client.networks.get(network).attrs
    assert described["Internal"]
    assert socket.AF_INET not in {address.family for address in psutil.net_if_addrs()[f"br-{described['Id'][:12]}"]}
    ask = "import ray._raylet as r; r.GcsClient(address='node0:6379').get_all_job_info(timeout=20); print('answered')"
    assert b"answered" in worker.exec_run(["python", "-c", ask]).output
    assert b"answered" not in worker.exec_run(["python", "-c", ask], environment={"RAY_AUTH_TOKEN": "0" * 64}).output
    token = next(entry for entry in head.attrs["Config"]["Env"] if entry.startswith("RAY_AUTH_TOKEN=")).split("=")[1]

    wait_for(lambda: watcher.record(folder)["step"] >= 3, process)
    worker.kill()
    killed = time.monotonic()
    failed = cairn.finish(process)
    assert time.monotonic() - killed < 60
    assert (failed.returncode, failed.json["findings"][0]["code"]) == (1, "node-lost")
    assert "node1" in failed.json["findings"][0]["message"]
    watcher.assert_nothing_left(folder)
    before, earlier_log = cairn("metrics", folder, "--json").json["steps"], (folder / "run.log").read_bytes()

    refused = cairn("resume", folder, "--nodes", "1", "--json")
    assert (refused.returncode, refused.json["findings"][0]["code"]) == (2, "topology-changed")
    resumed = cairn("resume", folder, "--quiet", "--json")
    assert (resumed.returncode, resumed.json["status"]) == (0, "passed"), resumed.stderr
    watcher.assert_nothing_left(folder)
    stored = [json.loads(line)["step"] for line in (folder / "metrics.jsonl").read_text().splitlines()]
    assert stored == [1, 2, 3, 4, 5, 6, 7]
    assert cairn("metrics", folder, "--json").json["steps"][:2] == before[:2]
    assert watcher.record(folder)["attempts"][1]["from_step"] in (2, 4)
    assert (folder / "run.log").read_bytes().startswith(earlier_log)
    assert "Ray runtime started" in cairn("logs", folder, "--node", "1").stdout
    assert not [path for path in folder.rglob("*") if path.is_file() and token.encode() in path.read_bytes()]

    assert_merges(cairn, folder, 7)


MEGATRON = ["grpo_qwen2_5_32b", "grpo_qwen3_30b_a3b"]
ON_DEFAULT_STACK = [(name, "8.x", "0.8.0") for name in shipped_recipes() if load_recipe(name).trainer == "verl"]
THROUGH_THE_BRIDGE = [(name, "9.1", version) for name in MEGATRON for version in ("0.9.0", "0.9.1")]


@pytest.mark.full
@pytest.mark.parametrize(
    ("recipe", "cann", "version"), [*ON_DEFAULT_STACK, *THROUGH_THE_BRIDGE, ("dapo_qwen3_8b", "9.1", "0.9.1")]
)
def test_a_shipped_recipe_trains_resumes_and_merges(module_cairn, recipe, cann, version):
    stack = ("--cann", cann, "--trainer-version", version)
    first = module_cairn("run", recipe, "--mock", *stack, "--runtime", "local", "--quiet", "--json")
    assert (first.returncode, first.json["depth"]) == (0, "train"), first.stderr
    log = Path(first.json["dir"], "run.log").read_text()
    assert ("'vanilla_mbridge': False" in log) == ((recipe, cann, version) in THROUGH_THE_BRIDGE)
    again = module_cairn("resume", first.json["dir"], "--steps", "3", "--quiet", "--json")
    assert (again.returncode, again.json["step"]) == (0, 3), again.stderr
    assert "Resuming from step 2" in again.stderr
    assert_merges(module_cairn, first.json["dir"], 3, cann, version)


@pytest.mark.full
def test_the_defect_that_check_refuses_on_cann_8_5_0_is_real(module_cairn):
    flags = ("--mock", "--cann", "8.5.0", "--runtime", "local", "--force", "--json")
    result = module_cairn("run", "grpo_qwen2_5_32b", *flags)
    cause, *others = result.json["findings"]
    assert (result.returncode, cause["code"]) == (1, "python-dependency-drift")
    assert "get_transformer_layer_offset" in "".join(cause["evidence"])
    assert "megatron-layer-offset" in [finding["code"] for finding in others]


@pytest.mark.full
@pytest.mark.docker
def test_a_run_is_replayed_on_its_own_lock_after_the_row_has_moved(cairn, docker_client):
    earlier = cairn.folder / "earlier"
    shutil.copytree(IMAGES / "locks", earlier / "locks")
    (earlier / "stacks.yaml").write_text(
        (IMAGES / "stacks.yaml").read_text().replace("release: 0.16.1", "release: 0.16.0")
    )
    own = {"CAIRN_STACKS": str(earlier)}
    assert cairn("lock", "--cann", "8.x", "--arch", host_arch(), env=own).returncode == 0
    first = cairn("run", "grpo_qwen2_5_32b", "--mock", "--mock-nodes", "1", "--quiet", "--json", env=own)
    assert first.returncode == 0, first.stderr
    shutil.rmtree(earlier)
    image = json.loads(Path(first.json["dir"], "run.json").read_text())["image"]
    docker_client.images.remove(image["name"])

    again = cairn("replay", first.json["dir"], "--quiet", "--json")
    assert again.returncode == 0, again.stderr
    record = json.loads(Path(again.json["dir"], "run.json").read_text())
    docker_client.images.remove(record["image"]["name"])
    assert record["image"]["name"] == image["name"] != image_tag(resolve_stack("verl", "8.x"), mock=True)
    assert record["packages"]["megatron-core"] == "0.16.0"
    assert {each["key"] for each in again.json["differences"]} <= {"image.id"}

    def numbers(run):
        steps = cairn("metrics", run.json["dir"], "--json").json["steps"]
        return [repeatable(step["metrics"]) for step in steps]

    assert numbers(again) == numbers(first) and len(numbers(first)) == 2
