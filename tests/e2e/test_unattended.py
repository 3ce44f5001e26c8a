"""Restarts and identical pods, with the real verl and Ray."""

import json
import os
import secrets
import sys

import pytest
from conftest import ROOT
from fixtures.watching import wait_for

from cairn.docker_client import NO_GATEWAY

pytestmark = [pytest.mark.trainer, pytest.mark.docker, pytest.mark.full]
TWO_NODES = ("dapo_qwen3_14b", "--mock", "--steps", "6", "--set", "trainer.save_freq=2")
RAISES_IN_TRAINING = """\
import glob
def compute_score(data_source, solution_str, ground_truth, extra_info=None, **more):
    if glob.glob("/cairn/data/runs/*/checkpoints/global_step_1"):
        raise KeyError("answer")
    return float(str(ground_truth) in solution_str)
"""


def steps(folder):
    return [json.loads(line)["step"] for line in (folder / "metrics.jsonl").read_text().splitlines()]


def test_a_two_node_run_outlives_its_worker(watcher):
    process, folder = watcher.start(*TWO_NODES, "--restarts", "2")
    wait_for(lambda: watcher.record(folder)["step"] >= 3, process)
    watcher.containers(folder)[1].kill()
    result = watcher.cairn.finish(process)
    assert (result.returncode, result.json["depth"]) == (0, "train"), result.stderr
    assert [each["restart_after"] for each in watcher.record(folder)["attempts"]] == [None, "node-lost"]
    assert watcher.record(folder)["attempts"][1]["from_step"] >= 2
    assert steps(folder) == [1, 2, 3, 4, 5, 6]
    watcher.assert_nothing_left(folder)


def test_a_reward_that_raises_is_not_retried(watcher):
    (watcher.cairn.folder / "reward.py").write_text(RAISES_IN_TRAINING)
    (watcher.cairn.folder / "mine.yaml").write_text("version: 1\nextends: dapo_qwen3_14b\nreward: {file: reward.py}\n")
    process, folder = watcher.start(
        "mine.yaml", "--mock", "--steps", 4, "--set", "trainer.save_freq=1", "--restarts", 2
    )
    result = watcher.cairn.finish(process)
    assert (result.returncode, result.json["step"], len(watcher.record(folder)["attempts"])) == (1, 1, 1)
    assert "KeyError" in result.json["findings"][0]["message"]
    assert "not-restarted" in [finding["code"] for finding in result.json["findings"]]


@pytest.fixture
def start_pods(watcher, docker_client, ray_image):
    """Containers as Volcano makes them, on a network with no route out. Cairn is this checkout, with this Python."""
    job, started = f"job{secrets.token_hex(3)}", []
    network = docker_client.networks.create(job, internal=True, options=NO_GATEWAY)
    watcher.cairn.data.mkdir(exist_ok=True)
    own = {str(ROOT), sys.base_prefix, *(path for path in sys.path if path.endswith("site-packages"))}
    volumes = [*(f"{path}:{path}:ro" for path in own if not path.startswith("/usr")), f"{watcher.cairn.data}:/data"]
    command = ["-m", "cairn", "run", *TWO_NODES, "--runtime", "local", "--python", "python", "--data-path", "/data"]
    hosts = ",".join(f"{job}-worker-{rank}.{job}" for rank in (0, 1))

    def start(rank):
        return docker_client.containers.run(
            ray_image,
            [*command, "--quiet"],
            entrypoint=sys.executable,
            environment={"VC_TASK_INDEX": str(rank), "VC_WORKER_HOSTS": hosts, "VC_WORKER_NUM": "2"},
            user=f"{os.getuid()}:{os.getgid()}",
            volumes=volumes,
            network=job,
            dns=["127.0.0.1"],
            shm_size="2g",
            detach=True,
        )

    yield lambda: started.extend(map(start, (1, 0))) or started[-2:]
    for container in started:
        container.remove(force=True)
    network.remove()


def test_pods_train_and_resume_after_both_are_killed(watcher, start_pods):
    def new_folder():
        for pod in pods:
            pod.reload()
            assert pod.status == "running", pod.logs().decode()
        return next(iter(set(watcher.folders()) - earlier), None)

    earlier, pods = set(watcher.folders()), start_pods()
    folder = wait_for(new_folder)
    wait_for(lambda: new_folder() and watcher.record(folder)["step"] >= 3)
    for pod in pods:
        pod.kill()
    pods = start_pods()
    assert [pod.wait()["StatusCode"] for pod in pods] == [0, 0], pods[1].logs().decode()
    assert all(b"PASSED" in pod.logs() for pod in pods)
    record = watcher.record(folder)
    assert (set(watcher.folders()) - earlier, record["depth"]) == ({folder}, "train")
    assert [(each["status"], each["from_step"] >= 2) for each in record["attempts"]] == [
        ("failed", False),
        ("passed", True),
    ]
    assert steps(folder) == [1, 2, 3, 4, 5, 6]
    assert (folder / "run.log").read_text().count("Ray is up, with 2 x") == 2
    assert "Ray runtime started" in (folder / "node1.log").read_text()
