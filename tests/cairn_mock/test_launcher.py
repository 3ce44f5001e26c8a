"""The launcher, the pretend host and the fork server, none of which needs torch."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import cairn_mock
from cairn_mock import spec
from cairn_mock.forks.client import READY_VARIABLE, wants_fork
from cairn_mock.forks.server import fork_server
from cairn_mock.host import pretend_host

STANDINS = Path(cairn_mock.__file__).parent / "standins"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def start(folder, code, env=None, **fields):
    document = {"devices": 3, "work": str(folder / "work"), "fixture": str(folder / "fixture"), **fields}
    environment = {"PATH": os.environ["PATH"], "CAIRN_MOCK_SPEC": json.dumps(document), **(env or {})}
    return subprocess.Popen([sys.executable, "-m", "cairn_mock", "--", "python", "-c", code], env=environment, **PIPES)


def launch(*args, **kwargs):
    process = start(*args, **kwargs)
    stdout, stderr = process.communicate()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


LOOK_AROUND = """
import acl, importlib.metadata as m, json, os, pathlib, subprocess
print(json.dumps({
    "env": dict(os.environ),
    "devices": acl.rt.get_device_count()[0],
    "vllm": m.version("vllm"),
    "board": subprocess.check_output(["npu-smi", "info", "-t", "board", "-i", "1"], text=True),
    "bootstrap": (pathlib.Path.home() / "ray_bootstrap_config.yaml").read_text(),
}))
raise SystemExit(7)
"""


def test_the_command_sees_an_ascend_host_that_is_gone_afterwards(tmp_path):
    awkward = tmp_path / ("很长的 名字:" * 12)
    awkward.mkdir()
    result = launch(awkward, LOOK_AROUND, {"TMPDIR": str(awkward)}, versions={"vllm": "0.13.0"})
    seen = json.loads(result.stdout)
    assert (result.returncode, seen["devices"], seen["vllm"], seen["bootstrap"]) == (7, 3, "0.13.0", "{}\n")
    assert "Software Version : 25.2.0" in seen["board"]
    assert (seen["env"]["RAY_USAGE_STATS_ENABLED"], seen["env"]["GLOO_SOCKET_IFNAME"]) == ("0", "lo")
    socket = f"{seen['env']['RAY_TMPDIR']}/ray/session_2030-01-01_00-00-00_000000_4194304/sockets/plasma_store.1"
    assert len(socket.encode()) <= 107
    assert not Path(seen["env"]["CAIRN_MOCK_HOST"]).exists()


def test_several_nodes_leave_loopback_but_still_ask_no_cloud(tmp_path):
    seen = json.loads(launch(tmp_path, LOOK_AROUND, multi_node=True).stdout)
    assert not {"RAY_ADDRESS", "GLOO_SOCKET_IFNAME", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"} & seen["env"].keys()
    assert (seen["bootstrap"], seen["env"]["RAY_USAGE_STATS_ENABLED"]) == ("{}\n", "0")


def test_the_fixture_is_made_once_and_again_when_a_file_is_lost(tmp_path):
    fields = {
        "models": [{"path": "weights/A/B", "config": {"hidden_size": 9}, "weights": False}],
        "data": [{"path": "set/rows.jsonl", "layout": "slime", "rows": 20}],
    }
    together = [start(tmp_path, "pass", **fields) for _ in range(3)]
    assert sum("generating" in process.communicate()[1] for process in together) == 1
    rows = tmp_path / "fixture/set/rows.jsonl"
    first = rows.read_text()
    assert [json.loads(line).keys() for line in first.splitlines()] == [{"prompt", "label"}] * 20
    rows.unlink()
    assert "generating" in launch(tmp_path, "pass", **fields).stderr
    assert rows.read_text() == first


def test_a_signal_ends_the_command_and_clears_the_host(tmp_path):
    process = start(tmp_path, "import os, time; print(os.getpid(), os.environ['CAIRN_MOCK_HOST']); time.sleep(99)")
    pid, folder = process.stdout.readline().split()
    process.terminate()
    process.communicate()
    assert (process.returncode, psutil.pid_exists(int(pid)), Path(folder).exists()) == (143, False, False)


@pytest.mark.parametrize(
    ("env", "fields", "cause"),
    [
        ({"CAIRN_MOCK_SPEC": "{"}, {}, "cannot be read"),
        ({"CAIRN_MOCK_SPEC": "{}"}, {}, "lacks the field 'devices'"),
        ({"CAIRN_MOCK_FAULT": "drop-sync"}, {}, "the faults are: drop_sync"),
        ({}, {"data": [{"path": "../rows.jsonl"}]}, "outside the fixture folder"),
    ],
)
def test_a_bad_request_is_one_line(tmp_path, env, fields, cause):
    result = launch(tmp_path, "print('ran')", env, **fields)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


@pytest.mark.parametrize("module", ["acl", "torch_npu", "vllm", "mindspeed.megatron_adaptor"])
def test_no_stand_in_loads_without_the_launcher(tmp_path, module):
    env = {"PYTHONPATH": str(STANDINS), "CAIRN_MOCK_HOST": str(tmp_path), "CAIRN_MOCK_SPEC": "{}"}
    result = subprocess.run([sys.executable, "-c", f"import {module}"], env=env, **PIPES)
    assert "RuntimeError: Cairn's mock device was imported outside a mock run" in result.stderr


def test_the_launcher_never_covers_a_real_device_stack(tmp_path):
    (tmp_path / "torch_npu-2.9.0.dist-info").mkdir()
    (tmp_path / "torch_npu-2.9.0.dist-info/METADATA").write_text("Name: torch_npu\nVersion: 2.9.0\n")
    result = launch(tmp_path, "print('ran')", {"PYTHONPATH": str(tmp_path)})
    assert (result.returncode, result.stdout) == (2, "")
    assert "the real torch-npu 2.9.0 is installed" in result.stderr


WORKER = """
import json, os, sys, time
print(json.dumps([os.getpid(), os.getcwd(), os.environ.get("RANK"), sys.argv[1:], __name__]))
if sys.argv[1] == "wait":
    time.sleep(99)
os.write(int(sys.argv[2]), b"inherited")
sys.exit(int(sys.stdin.read()))
"""


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    """Starts a module that the fork server takes for the trainer."""
    folder = tmp_path_factory.mktemp("forks")
    (folder / "verl").mkdir()
    (folder / "verl/worker.py").write_text(WORKER)
    wanted = spec.Spec(1, folder, folder, spec.DEFAULT_VERSIONS, models=(spec.ModelSpec("model"),))
    with pretend_host(wanted) as host, fork_server(host, wanted):

        def start_worker(*words, env=None, **options):
            command, env = [host.python, "-m", "verl.worker", *words], host.env | (env or {})
            process = subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.PIPE, **PIPES, **options)
            return process, json.loads(process.stdout.readline())

        yield start_worker


@pytest.mark.parametrize("forked", [True, False])
def test_a_fork_cannot_be_told_from_the_process_but_by_its_id(worker, forked):
    read, write = os.pipe()
    env = {"RANK": "5"} | ({} if forked else {"CAIRN_MOCK_FORK_SOCKET": "/nonexistent"})
    process, (pid, cwd, *seen) = worker("a 词", str(write), env=env, pass_fds=[write])
    os.close(write)
    process.communicate("9")
    with os.fdopen(read) as pipe:
        assert (process.returncode, pipe.read(), pid != process.pid) == (9, "inherited", forked)
    assert seen == ["5", ["a 词", str(write)], "__main__"]
    assert Path(cwd, "verl/worker.py").is_file()


def test_rays_helpers_never_wait_for_the_imports(monkeypatch):
    agent, ray_worker = ["/site/ray/dashboard/agent.py"], ["/site/ray/_private/workers/default_worker.py"]
    assert (wants_fork(agent), wants_fork(ray_worker)) == (False, True)
    monkeypatch.setenv(READY_VARIABLE, "1")
    assert wants_fork(agent)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 143), (signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_fork_ends_with_the_process_that_it_works_for(worker, number, code):
    process, (pid, *_) = worker("wait")
    fork = psutil.Process(pid)
    process.send_signal(number)
    process.communicate(timeout=60)
    assert process.returncode == code
    assert psutil.wait_procs([fork], timeout=60)[1] == []
