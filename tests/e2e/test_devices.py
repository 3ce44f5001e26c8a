"""The real-device path in the real engine, with stand-in device nodes and a probe in place of the trainer."""

import io
import json
import os
import signal
import sys
from pathlib import Path

import pytest
from fixtures.watching import wait_for

pytestmark = pytest.mark.docker
MANAGEMENT = ["davinci_manager", "devmm_svm", "hisi_hdc"]
SYS_ADMIN = 1 << 21
NOSET = "RAY_EXPERIMENTAL_NOSET_ASCEND_RT_VISIBLE_DEVICES"


def report_of(result, rank=0):
    assert result.json["status"] == "passed", result.output
    return json.loads(Path(result.json["dir"], f"work/probe-{rank}.json").read_text())


def statuses(result):
    return {(check["host"], check["name"]): check["status"] for check in result.json["checks"]}


def codes(result):
    return [finding["code"] for finding in result.json["findings"]]


@pytest.fixture(autouse=True)
def no_container_stays(docker_client, tmp_path):
    yield
    runs = [f"cairn.run={run.name}" for run in tmp_path.glob("data/runs/*")]
    left = [found for label in runs for found in docker_client.containers.list(all=True, filters={"label": label})]
    for container in left:
        container.remove(force=True)
    assert not left


@pytest.mark.parametrize(("chip", "ids"), [("a2", [4, 5]), ("a3", [14, 15])])
def test_a_container_gets_its_devices_and_no_more(cairn, make_host, recipe_file, probe_image, tmp_path, chip, ids):
    make_host(chip)
    shard = next(tmp_path.glob("data/weights/*/*/model-00001*"))
    shard.rename(tmp_path / "blob")  # as in a hub's cache
    shard.symlink_to(os.path.relpath(tmp_path / "blob", shard.parent))
    listed = ",".join(map(str, ids))
    result = cairn("run", recipe_file, "--chip", chip, "--image", probe_image, "--device-ids", listed, "--json")
    seen = report_of(result)

    assert seen["devices"] == [*(f"davinci{number}" for number in ids), *MANAGEMENT]
    assert (seen["env"]["ASCEND_VISIBLE_DEVICES"], seen["env"]["ASCEND_RT_VISIBLE_DEVICES"]) == (listed, "0,1")
    assert {
        path: mode for path, mode in seen["mounts"].items() if "scend" in path or path.startswith("/usr/local")
    } == {
        "/usr/local/dcmi": "ro",
        "/usr/local/bin/npu-smi": "ro",
        "/usr/local/Ascend/driver/lib64": "ro",
        "/usr/local/Ascend/driver/version.info": "ro",
        "/etc/ascend_install.info": "ro",
    }
    assert "25.5.0" in seen["board"]
    assert {mode for path, mode in seen["mounts"].items() if "/weights/" in path or "/gsm8k" in path} == {"ro"}
    assert seen["inputs"][f"/cairn/data/weights/Qwen/Qwen2.5-0.5B/{shard.name}"] == shard.stat().st_size
    assert seen["user"] == [os.getuid(), os.getgid()]
    assert not seen["capabilities"] & SYS_ADMIN
    for name in ("TORCH_EXTENSIONS_DIR", "TVM_FFI_CACHE_DIR"):  # they must outlast the run
        assert seen["env"][name].startswith(f"/cairn/data/cache/compiled/verl-8.5.1-{chip}-")
    assert seen["shared_memory"] >= 16 << 30
    assert {"trainer.device=npu", "trainer.n_gpus_per_node=2"} <= set(seen["argv"])


@pytest.mark.skipif(os.getuid() != 0, reason="only root can make a device node")
def test_a_container_joins_the_group_that_owns_the_devices(cairn, host, recipe_file, probe_image):
    node = host.root / "dev/davinci0"
    node.unlink()
    os.mknod(node, 0o020660, Path("/dev/null").stat().st_rdev)
    os.chown(node, 1001, 1234)
    assert 1234 in report_of(cairn("run", recipe_file, "--image", probe_image, "--json"))["groups"]


def test_two_runs_at_one_moment_and_a_kill(cairn, host, recipe_file, probe_image):
    words = ("run", recipe_file, "--image", probe_image, "--devices", 4, "--json")
    first, second = (cairn.start(*words, "--env", "PROBE_WAIT=1") for _ in range(2))
    try:
        wait_for(
            lambda: len(list(cairn.data.glob("runs/*/work/probe-0.json"))) == 2 or second.poll() is not None,
            first,
            seconds=180,
        )
        one, other = (json.loads(path.read_text()) for path in cairn.data.glob("runs/*/work/probe-0.json"))
        assert {one["env"]["ASCEND_VISIBLE_DEVICES"], other["env"]["ASCEND_VISIBLE_DEVICES"]} == {"0,1,2,3", "4,5,6,7"}
        assert set(one["devices"]) & set(other["devices"]) == set(MANAGEMENT)
        for name in ("HCCL_HOST_SOCKET_PORT_RANGE", "HCCL_NPU_SOCKET_PORT_RANGE"):
            assert one["env"][name] != other["env"][name]

        first.send_signal(signal.SIGKILL)  # its container runs on, and keeps its devices
        first.wait()
        third = cairn(*words)
        assert (third.returncode, codes(third)[-1]) == (3, "device-busy"), third.output
    finally:
        for work in cairn.data.glob("runs/*/work"):
            (work / "go").touch()
        finished = cairn.finish(second)
        for run in cairn.data.glob("runs/*"):
            cairn("stop", run.name)
    assert finished.returncode == 0, finished.output
    assert len(report_of(cairn(*words, "--set", "trainer.total_training_steps=1"))["devices"]) == 7


def test_a_device_that_another_container_holds(cairn, host, recipe_file, probe_image, docker_client):
    given = [f"{host.root}/dev/davinci0:/dev/davinci0"]
    other = docker_client.containers.run(probe_image, ["sleep", "300"], devices=given, detach=True, network_mode="none")
    try:
        examined = cairn("doctor", "--recipe", recipe_file, "--device-ids", "0,1", "--image", probe_image, "--json")
        seen = report_of(cairn("run", recipe_file, "--image", probe_image, "--json"))
    finally:
        other.remove(force=True)
    busy = next(finding for finding in examined.json["findings"] if finding["code"] == "device-busy")
    assert (examined.returncode, busy["evidence"]) == (1, [f"device 0: held by container {other.name}"])
    assert seen["env"]["ASCEND_VISIBLE_DEVICES"] == "2,3"


def test_an_image_for_another_chip_or_with_no_cann_loaded(
    cairn, make_host, recipe_file, probe_image, base_image, derive_image
):
    make_host("a3")
    for_a2 = derive_image(probe_image, ["LABEL cairn.chip=a2"])
    refused = cairn("run", recipe_file, "--chip", "a3", "--image", for_a2, "--json")
    assert (refused.returncode, codes(refused)[-1]) == (3, "wrong-chip")
    foreign = derive_image(base_image, ["ENV SOC_VERSION=ascend910b1"])
    assert {"wrong-chip", "cann-not-loaded"} <= set(codes(cairn("doctor", "--image", foreign, "--json")))


def test_the_chip_of_an_image_that_had_it_only_as_a_build_argument(cairn, make_host, base_image, docker_client):
    make_host("a3")
    dockerfile = f'FROM {base_image}\nARG SOC_VERSION="ascend910b1"\nLABEL as=verl-builds-it\n'
    image, _ = docker_client.images.build(fileobj=io.BytesIO(dockerfile.encode()), rm=True)
    try:
        assert "wrong-chip" in codes(cairn("doctor", "--image", image.id, "--json"))
    finally:
        docker_client.images.remove(image.id)


def test_a_local_run_in_a_pod(cairn, make_host, recipe_file, probe_program, tmp_path):
    pod = make_host(ids=[4, 5, 6, 7])
    python = pod.write("python", f"#!{sys.executable}\n{probe_program}")
    python.chmod(0o755)
    result = cairn("run", recipe_file, "--runtime", "local", "--python", python, "--device-ids", "6,7", "--json")
    env = report_of(result)["env"]
    assert (env["ASCEND_VISIBLE_DEVICES"], env["ASCEND_RT_VISIBLE_DEVICES"], env[NOSET]) == ("6,7", "2,3", "")
    assert "differs-from-lock" in codes(result)


def test_two_nodes_over_ssh(cairn, ssh_hosts, recipe_file, probe_image, tmp_path):
    (_, worker_host), env = ssh_hosts
    worker_host.show(processes={0: (7, "python")})
    context = {
        "Name": "second",
        "Metadata": {},
        "Endpoints": {"docker": {"Host": "ssh://npu1", "SkipTLSVerify": False}},
    }
    meta = tmp_path / "docker/contexts/meta/16367aacb67a4a017c8da8ab95682ccb390863780f7114dda0a0e0c55644c7c4"
    meta.mkdir(parents=True)  # named by the hash of "second"
    (meta / "meta.json").write_text(json.dumps(context))
    (tmp_path / "docker/config.json").write_text("{}")
    env = {**env, "DOCKER_CONFIG": str(tmp_path / "docker")}
    words = ("--nodes", 2, "--hosts", "ssh://npu0,second", "--image", probe_image, "--env", "PROBE_WAIT=1")
    running = cairn.start("run", recipe_file, *words, "--json", env=env)
    try:
        wait_for(lambda: len(list(cairn.data.glob("runs/*/work/probe-?.json"))) == 2, running, seconds=180)
    finally:
        for work in cairn.data.glob("runs/*/work"):
            (work / "go").touch()
        result = cairn.finish(running)
    head, worker = report_of(result, 0), report_of(result, 1)

    assert (head["devices"][:2], worker["devices"][:2]) == (["davinci0", "davinci1"], ["davinci2", "davinci3"])
    assert [node["env"]["HCCL_SOCKET_IFNAME"] for node in (head, worker)] == ["bond1", "bond2"]
    assert [node["env"]["HCCL_IF_IP"] for node in (head, worker)] == ["127.0.7.1", "127.0.7.2"]
    assert head["env"]["CAIRN_HEAD"] == worker["env"]["CAIRN_HEAD"] == f"127.0.7.1:{head['env']['CAIRN_RAY_PORT']}"
    assert "/usr/local/Ascend/driver/tools/hccn_tool" in worker["mounts"]
    assert "--npus=2" in head["argv"]


def test_doctor_examines_the_links_over_ssh(cairn, ssh_hosts, tmp_path):
    (head, worker), env = ssh_hosts
    hosts = ("--hosts", "ssh://npu0,ssh://npu1")
    sound = statuses(cairn("doctor", *hosts, "--json", env=env))
    assert {status for (_, name), status in sound.items() if not name.startswith("disk")} == {"ok"}
    assert {("ssh://npu1", "links"), ("", "interfaces"), ("", "chip to chip")} <= sound.keys()

    tools = "usr/local/Ascend/driver/tools"
    head.write(f"{tools}/hccn-ping.3", "3 packets transmitted, 0 received, 100.00% packet loss\n")
    worker.write(f"{tools}/hccn-net_health.5", "net health status: Init\n")
    worker.write(f"{tools}/hccn-tls.0", "dev_id:0, tls switch[1](0:disable, 1:enable)\n")
    result = cairn("doctor", *hosts, "--report", "out.json", "--json", env=env)
    assert [(f["code"], f["where"]) for f in result.json["findings"] if f["code"] != "disk-low"] == [
        ("link-down", "ssh://npu1"),
        ("nodes-differ", ""),
        ("peer-unreachable", "ssh://npu0"),
    ]
    report = (tmp_path / "out.json").read_text()
    assert "<node 1>" in report and not [word for word in ("npu0", "npu1", "127.0.7") if word in report]

    result = cairn("doctor", "--hosts", "ssh://npu0,ssh://has-no-key", "--json", env=env)
    assert (result.returncode, statuses(result)["ssh://has-no-key", "host"], codes(result)[-1]) == (
        3,
        "error",
        "no-shell",
    )


def test_the_deep_test_fails_in_an_image_with_no_torch(cairn, host, base_image):
    result = cairn("doctor", "--deep", "--image", base_image, "--device-ids", "2,3", "--json")
    failure = result.json["findings"][-1]
    assert (result.returncode, failure["code"]) == (1, "device-test"), result.output
    assert "ModuleNotFoundError: No module named 'torch'" in failure["evidence"]


@pytest.mark.trainer
def test_the_deep_test_computes_with_real_torch_on_the_mock_device(cairn, make_host, derive_image):
    from cairn.images import ensure_image
    from cairn.stack import resolve_stack

    make_host(ids=[4, 5])
    spec = json.dumps({"devices": 2, "work": "/tmp/work", "fixture": "/tmp/fixture"})
    changes = [f"ENV CAIRN_MOCK_SPEC={json.dumps(spec)} CAIRN_MOCK_FORK=0", "LABEL cairn.mock=false"]
    changes.append('ENTRYPOINT ["python", "-m", "cairn_mock", "--"]')
    image = derive_image(ensure_image(resolve_stack("verl", "8.x"), True).tag, changes)
    result = cairn("doctor", "--deep", "--image", image, "--json")
    check = result.json["checks"][-1]
    assert check["summary"].startswith("exact on 2 devices"), result.output
    assert check["status"] == "not-examined"  # a mock device is no evidence of the host's
