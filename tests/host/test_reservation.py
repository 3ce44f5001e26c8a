"""Reservations with no engine, as `--runtime local` makes them."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cairn.findings import CairnError, InputError, MachineError
from cairn.host import claims
from cairn.host.machine import Machine
from cairn.host.network import choose_interfaces
from cairn.host.nodes import nominal_nodes
from cairn.host.probe import HostInfo
from cairn.host.readiness import has_devices
from cairn.host.reservation import when_queued
from cairn.plan import resolve
from cairn.recipe import Overrides, load_recipe
from cairn.run_options import RunOptions
from cairn.stack import find_chip

NOSET = "RAY_EXPERIMENTAL_NOSET_ASCEND_RT_VISIBLE_DEVICES"


def refusal(action, kind=MachineError):
    with pytest.raises(kind) as raised:
        action()
    return raised.value.findings[0]


def test_a_host_with_no_device_is_told_of_mock_mode(runs, tmp_path, monkeypatch):
    monkeypatch.setenv("CAIRN_HOST_ROOT", str(tmp_path))
    finding = refusal(lambda: runs.local("a"))
    assert (finding.code, has_devices(find_chip("a2"))) == ("no-device", False)
    assert "--mock" in finding.fix


def test_devices_are_taken_until_the_run_ends(host, runs):
    assert has_devices(find_chip("a2")) and not has_devices(find_chip("cuda"))
    assert runs.local("a", devices=4).device_ids == (0, 1, 2, 3)
    assert runs.local("b", devices=4).device_ids == (4, 5, 6, 7)
    assert refusal(lambda: runs.local("c")).evidence == ("device 0-3: held by run a", "device 4-7: held by run b")
    runs.end("a")
    assert runs.local("c").device_ids == (0, 1)


def test_a_resumed_run_is_not_blocked_by_itself(host, runs):
    assert runs.local("a", devices=8).device_ids == runs.local("a", devices=8).device_ids == tuple(range(8))


def test_runs_that_start_together_share_nothing(host, runs):
    def attempt(name):
        try:
            return runs.local(name)
        except MachineError:
            return None

    nodes = [node for node in ThreadPoolExecutor(6).map(attempt, "abcdef") if node]
    assert sorted(number for node in nodes for number in node.device_ids) == list(range(8))
    assert len({node.env["HCCL_HOST_SOCKET_PORT_RANGE"] for node in nodes}) == 4


def test_a_list_that_changed_since_it_was_read_is_not_replaced(host, tmp_path):
    first, second = claims.Ledger.read(Machine()), claims.Ledger.read(Machine())
    assert first.replace([claims.Claim.new(tmp_path / "it's $(a) `run`", [0], first.now)])
    assert not second.replace([claims.Claim.new(tmp_path / "b", [0], first.now)])
    assert [claim.run for claim in claims.Ledger.read(Machine()).claims] == ["it's $(a) `run`"]
    assert (host.root / "tmp/cairn-claims-1").stat().st_mode & 0o7777 == 0o777


def test_a_killed_supervisor_leaks_nothing(host, runs, tmp_path):
    runs.local("a", devices=8)
    holder = subprocess.Popen(["sleep", "60"], pass_fds=[runs.locks["a"].fileno()])
    try:
        runs.end("a")
        assert refusal(lambda: runs.local("b")).code == "device-busy"
    finally:
        holder.kill()
        holder.wait()
    assert runs.local("b").device_ids == (0, 1)


AS_NOBODY = """
import os, pathlib, sys
from cairn.host.reservation import reserve
from cairn.plan import resolve
from cairn.recipe import load_recipe
from cairn.run_options import RunOptions

request = resolve(load_recipe(sys.argv[1]), pathlib.Path(), RunOptions(runtime="local")).allocation
os.setgid(65534), os.setuid(65534)
print(*reserve(request, pathlib.Path("/nowhere"))[0].device_ids)
"""


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
def test_another_user_respects_a_run_whose_folder_it_cannot_read(host, runs, recipe_file, monkeypatch):
    def devices_for_nobody():
        command = [sys.executable, "-c", AS_NOBODY, recipe_file]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, cwd="/").stdout.split()

    recipe_file.parent.chmod(0o700)
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("CAIRN_HOST_ROOT", shutil.copytree(host.root, folder, symlinks=True, dirs_exist_ok=True))
        runs.local("a")
        assert devices_for_nobody() == ["2", "3"]
        runs.end("a")
        assert devices_for_nobody() == ["0", "1"]
        runs.local("holder", [4, 5])
        with when_queued(sys.exit), pytest.raises(SystemExit):
            runs.reserve("first-in-line", runtime="local", device_ids=(1, 4), wait=True)
        assert devices_for_nobody() == ["2", "3"]
        runs.end("first-in-line")
        assert devices_for_nobody() == ["0", "1"]


@pytest.mark.parametrize(("age", "expected"), [(10, (2, 3)), (claims.FOREIGN_CLAIM_SECONDS + 10, (0, 1))])
def test_another_machines_claim_expires_and_damaged_lines_claim_nothing(host, runs, age, expected):
    claim = {"owner": "/r", "controller": "other", "lock_inode": 1, "made": int(time.time()) - age, "devices": [0, 1]}
    lines = ["{", "[1]", json.dumps({**claim, "devices": "23"}), json.dumps(claim)]
    host.write("tmp/cairn-claims-1/list", "\n".join(lines))
    assert runs.local("a").device_ids == expected


def test_busy_and_sick_devices_are_passed_over(host, runs):
    host.show(processes={0: (4242, "python")}, health={1: "Alarm", 2: "Warning"}, used={3: 40000})
    assert runs.local("a", devices=4).device_ids == (4, 5, 6, 7)
    assert refusal(lambda: runs.local("b", [0, 2])).evidence == ("device 0: held by python (pid 4242)",)
    assert runs.local("b", devices=1).device_ids == (2,)


def test_a_pod_counts_its_devices_from_zero(make_host, runs):
    make_host(ids=[4, 5, 6, 7])
    first, second = runs.local("a"), runs.local("b")
    assert (first.env["ASCEND_VISIBLE_DEVICES"], first.env["ASCEND_RT_VISIBLE_DEVICES"]) == ("4,5", "0,1")
    assert (second.env["ASCEND_VISIBLE_DEVICES"], second.env["ASCEND_RT_VISIBLE_DEVICES"]) == ("6,7", "2,3")
    assert NOSET not in first.env and second.env[NOSET] == ""
    assert not first.devices and not first.mounts


@pytest.mark.parametrize("name", ["ASCEND_VISIBLE_DEVICES", "ASCEND_RT_VISIBLE_DEVICES"])
def test_a_privileged_pod_keeps_to_its_allotment(host, runs, monkeypatch, name):
    monkeypatch.setenv(name, "7,6")
    assert runs.local("a").env["ASCEND_RT_VISIBLE_DEVICES"] == "6,7"
    assert refusal(lambda: runs.local("b", devices=4)).code == "too-few-devices"


def test_wrong_requests_are_refused(host, runs):
    assert refusal(lambda: runs.local("a", [0, 1, 2]), InputError).where == "--device-ids"
    assert "no device 8-9" in refusal(lambda: runs.local("a", [8, 9])).message
    assert "--chip a2" in refusal(lambda: runs.local("a", chip="a3")).fix
    finding = refusal(lambda: runs.local("a", [4, 5], env=(f"{NOSET}=1",)), InputError)
    assert (finding.code, finding.where) == ("device-visibility", f"--env {NOSET}")


def test_ports_in_use_are_avoided(host, runs):
    with socket.create_server(("127.0.0.1", 61000 + 6 * 128 + 3)):
        assert runs.local("a", [6, 7]).env["HCCL_HOST_SOCKET_PORT_RANGE"] == "63816-63871"


def test_a_recipes_own_ports_are_left_alone(host, runs):
    assert "HCCL_HOST_SOCKET_PORT_RANGE" not in runs.local("a", env=("HCCL_IF_BASE_PORT=50000",)).env


def test_a_tool_that_hangs_is_given_up(host, runs, monkeypatch):
    monkeypatch.setenv("CAIRN_PROBE_SECONDS", "1")
    host.program("usr/local/bin/npu-smi", "#!/bin/sh\nexec sleep 600\n")
    assert "no answer within 1 s" in refusal(lambda: runs.local("a")).message


def node_of(recipe_file, info, ids=(4, 5), privileged=False, cann="8.x"):
    request = resolve(
        load_recipe(recipe_file, Overrides(cann=cann)), recipe_file.parent, RunOptions(privileged=privileged)
    ).allocation
    return request.node(HostInfo.probe(Machine()), info, ids)


def test_the_ascend_runtime_replaces_the_lists(host, recipe_file):
    node = node_of(recipe_file, {"Runtimes": {"runc": {}, "ascend": {}}})
    assert (node.runtime, node.devices, node.env["ASCEND_VISIBLE_DEVICES"]) == ("ascend", (), "4,5")
    assert [mount.target for mount in node.mounts] == [
        "/usr/local/Ascend/driver/version.info",
        "/etc/ascend_install.info",
    ]


def test_a_privileged_container_uses_the_hosts_numbers(host, recipe_file):
    assert node_of(recipe_file, {}).env["ASCEND_RT_VISIBLE_DEVICES"] == "0,1"
    assert node_of(recipe_file, {}, privileged=True).env["ASCEND_RT_VISIBLE_DEVICES"] == "4,5"


def test_the_driver_is_found_where_it_was_installed(host, recipe_file):
    (host.root / "usr/local/Ascend").rename(host.root / "opt")
    (host.root / "usr/local/bin").rename(host.root / "usr/local/sbin")
    host.write("etc/ascend_install.info", "UserName=HwHiAiUser\nDriver_Install_Path_Param=/opt\n")
    (host.root / "dev/davinci4").unlink()
    host.write("dev/davinci4", "").chmod(0o660)
    node = node_of(recipe_file, {})
    sources = {mount.target: os.path.relpath(mount.source, host.root) for mount in node.mounts}
    assert sources["/usr/local/Ascend/driver/lib64"] == "opt/driver/lib64"
    assert sources["/usr/local/bin/npu-smi"] == "usr/local/sbin/npu-smi"
    assert node.groups == ((host.root / "dev/davinci4").stat().st_gid,)


def test_nominal_nodes_are_what_an_idle_host_gives(host, recipe_file):
    (nominal,), real = nominal_nodes(load_recipe(recipe_file)), node_of(recipe_file, {}, (0, 1))
    assert nominal.env == real.env
    assert [part.target for part in (*nominal.devices, *nominal.mounts)] == [
        p.target for p in (*real.devices, *real.mounts)
    ]
    assert [node.gpus for node in nominal_nodes(load_recipe(recipe_file, Overrides(chip="cuda", nodes=2)))] == [2, 2]


def test_verl_0_7_1_is_given_card_one(host, recipe_file):
    from cairn.host.occupancy import Occupancy
    from cairn.stack import all_stacks

    stack = next(stack for stack in all_stacks() if stack.trainer_version == "0.7.1")
    recipe, host_info = load_recipe(recipe_file, Overrides(devices=1, cann=stack.cann)), HostInfo.probe(Machine())

    def choose(*device_ids):
        request = resolve(recipe, recipe_file.parent, RunOptions(device_ids=device_ids)).allocation
        return request.choose(host_info, Occupancy.of(host_info, None))

    assert choose() == (1,)
    assert refusal(lambda: choose(0)).code == "needs-card-1"


def test_nodes_meet_on_a_subnet_that_they_share(make_host, monkeypatch):
    host_infos = []
    for number in (1, 2):
        host = make_host()
        host.interfaces(f"docker0 172.17.0.1/16,eth0 198.51.{number}.5/24,fast{number} 203.0.113.{number}/24", "eth0")
        monkeypatch.setenv("CAIRN_HOST_ROOT", str(host.root))
        host_infos.append(HostInfo.probe(Machine()))

    def names(wanted):
        return [interface.name for interface in choose_interfaces(host_infos, {"HCCL_SOCKET_IFNAME": wanted})]

    assert names("") == names("fast") == ["fast1", "fast2"]
    assert names("=eth0") == names("^fast") == ["eth0", "eth0"]
    assert "it has docker0, eth0, fast1" in refusal(lambda: names("=fast")).message


@pytest.mark.parametrize("engine", ["tcp://node:2376", "ssh://", "ssh://node:port", "ssh://-oX=y", "no-such-context"])
def test_an_engine_with_no_shell_is_refused_before_any_connection(engine):
    assert refusal(lambda: Machine.of(engine), CairnError).where == "--hosts"


def test_importing_the_reservation_loads_no_docker():
    code = "import sys, cairn.host.reservation; print(*{'docker', 'requests', 'pyarrow'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
