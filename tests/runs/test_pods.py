"""Two processes with a platform's variables, each on a stand-in host. Real pods are in tests/e2e/test_unattended.py."""

import json
import os
import signal
from pathlib import Path

import psutil
import pytest
from fixtures.watching import Watcher, wait_for

NODE = """\
print("node", os.environ["CAIRN_NODE_RANK"], "of", os.environ["CAIRN_HEAD"], os.environ["RAY_AUTH_TOKEN"], flush=True)
pathlib.Path(f"token-{os.environ['CAIRN_NODE_RANK']}").write_text(os.environ["RAY_AUTH_TOKEN"])
if os.environ["CAIRN_NODE_RANK"] != "0":
    time.sleep(600)
while not os.path.exists("token-1") or open("token-1").read() != os.environ["RAY_AUTH_TOKEN"]:
    time.sleep(0.02)
"""


@pytest.fixture
def pod(cairn, start, make_host, recipe_file):
    hosts, started = [make_host(), make_host(ids=[4, 5])], []
    start.program.write_text(start.program.read_text().replace("given = ", f"{NODE}given = ", 1))

    def pod(rank, *words, **variables):
        place = {"MASTER_ADDR": "job-master-0", "WORLD_SIZE": "2", "RANK": str(rank), **hosts[rank].env, **variables}
        flags = ("--runtime", "local", "--python", start.program, "--nodes", 2, "--env", "HCCL_SOCKET_IFNAME=lo")
        started.append(cairn.start("run", recipe_file, *flags, "--steps", 4, "--json", *words, env=place))
        return started[-1]

    yield pod
    for process in started:
        process.terminate()
        process.communicate()


def until_step(cairn, step, head):
    watcher = Watcher(cairn)
    [folder] = wait_for(watcher.folders, head, 60)
    wait_for(lambda: watcher.record(folder)["step"] == step, head, 60)
    return folder


def kill(process):
    """As a platform removes a pod: Cairn and all that it started."""
    for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
        each.kill()


def test_pods_share_one_run_and_resume_it(cairn, pod, record):
    pods = [pod(rank, WAIT_AT="3") for rank in (1, 0)]
    folder = until_step(cairn, 3, pods[1])
    token = (folder / "work/token-0").read_text()
    assert (folder / "work/token-1").read_text() == token
    [board] = (cairn.data / "runs/.pods").iterdir()
    assert board.stat().st_mode & 0o077 == 0
    list(map(kill, pods))
    # The new pods have other names.
    (folder / "run.json").write_text((folder / "run.json").read_text().replace(os.uname().nodename, "gone"))

    for _ in ("resumes", "has passed"):
        results = list(map(cairn.finish, [pod(0), pod(1)]))
        assert [(each.returncode, each.json["dir"]) for each in results] == [(0, str(folder))] * 2, results[0].output
        assert [(each["from_step"], each["status"]) for each in record(folder)["attempts"]] == [
            (0, "failed"),
            (2, "passed"),
        ]
    assert [node["device_ids"] for node in record(folder)["nodes"]] == [[0, 1], [4, 5]]
    assert [json.loads(line)["step"] for line in (folder / "metrics.jsonl").read_text().splitlines()] == [1, 2, 3, 4]
    assert (folder / "node1.log").read_text().count("node 1 of 127.0.0.1:") == 2
    assert token not in "".join((folder / name).read_text() for name in ("run.json", "run.log", "node1.log"))
    assert list(board.parent.iterdir()) == []


def test_a_pod_that_is_replaced_joins_the_restart(cairn, pod, record):
    head, worker = pod(0, "--restarts", 1, WAIT_AT="3"), pod(1, "--restarts", 1)
    folder = until_step(cairn, 3, head)
    kill(worker)
    worker = pod(1, "--restarts", 1)
    wait_for(lambda: len(record(folder)["attempts"]) == 2, head, 60)
    (folder / "work/go").touch()
    assert [cairn.finish(each).returncode for each in (head, worker)] == [0, 0]
    assert [each["restart_after"] for each in record(folder)["attempts"]] == [None, "node-lost"]


def test_stopping_the_first_pod_stops_all(cairn, pod):
    head, worker = pod(0, WAIT_AT="1"), pod(1)
    folder = until_step(cairn, 1, head)
    head.send_signal(signal.SIGTERM)
    assert [(each.returncode, each.json["status"]) for each in map(cairn.finish, (head, worker))] == [
        (143, "stopped")
    ] * 2
    Watcher(cairn).assert_nothing_left(Path(folder))


@pytest.mark.parametrize(
    ("words", "code", "finding"),
    [(("--set", "trainer.total_epoch=1"), 1, "unknown-key"), (("--devices", 4), 3, "too-few-devices")],
)
def test_a_refusal_reaches_every_pod(cairn, pod, words, code, finding):
    for result in map(cairn.finish, [pod(0, *words), pod(1, *words)]):
        assert (result.returncode, result.json["findings"][0]["code"]) == (code, finding)
    assert Watcher(cairn).folders() == []


@pytest.mark.parametrize("rank", [0, 1])
def test_a_pod_alone_names_the_other(cairn, pod, rank):
    result = cairn.finish(pod(rank, "--join-seconds", 1))
    assert result.returncode == 3
    assert f"od {1 - rank} " in result.json["findings"][0]["message"]
