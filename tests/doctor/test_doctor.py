"""`doctor` on stand-in hosts, with no engine."""

import json
import shutil
import socket

import pytest

from cairn.doctor import DoctorOptions, examine, redacted_report
from cairn.doctor.deep import judge
from cairn.doctor.resources import resource_probes
from cairn.doctor.results import Host
from cairn.host.machine import Machine
from cairn.host.probe import HostInfo
from cairn.plan import resolve
from cairn.recipe import Overrides, load_recipe
from cairn.run_options import RunOptions


@pytest.fixture
def doctor(host, recipe_file, monkeypatch):
    monkeypatch.setenv("PATH", host.free_space(4000)["PATH"])

    def call(recipe=recipe_file, **overrides):
        loaded = recipe and load_recipe(recipe, Overrides(**overrides))
        root, flags = recipe_file.parent / "data", RunOptions(runtime="local")
        return examine(DoctorOptions(root, flags, loaded and resolve(loaded, root, flags)))

    return call


def faults(doctor_report):
    """Every check that is not a pass, with its status and its findings' codes."""
    return {c.name: (c.status, *(f.code for f in c.findings)) for c in doctor_report.checks if c.status != "ok"}


def test_a_sound_host_passes_every_check(doctor):
    doctor_report = doctor()
    assert faults(doctor_report) == {}
    summaries = {check.name: check.summary for check in doctor_report.checks}
    assert summaries["chip"] == "8 x 910B3 (A2, 64 GiB)"
    assert summaries["free devices"] == "0-7 (8 of 8); a run would take 0-1"


@pytest.mark.parametrize(
    ("containerd", "setting", "folder"),
    [
        (None, "", "var/lib/docker"),
        ("/var/run/docker/containerd/containerd.sock", "", "var/lib/docker"),
        ("/run/containerd/containerd.sock", '#root = "/big"', "var/lib/containerd"),
        ("/run/containerd/containerd.sock", 'root = "/big"\n[plugins.a]\n  root = ""', "big"),
    ],
)
def test_the_disk_for_images_is_the_one_that_the_store_uses(host, tmp_path, containerd, setting, folder):
    store = {"DriverStatus": [["driver-type", "io.containerd.snapshotter.v1"]], "Containerd": {"Address": containerd}}
    for name in ("var/lib/docker", "var/lib/containerd", "big"):
        host.write(f"{name}/file", "")
    host.write("etc/containerd/config.toml", setting)
    visited = Host(DoctorOptions(tmp_path), HostInfo.probe(Machine()), None, None, info=store if containerd else {})
    answer = Machine().run_probes({"path": resource_probes(visited)["image disk"] + '; echo "$path"'})["path"]
    assert answer.last_lines[-1] == str(host.root / folder)


def test_with_no_device_nothing_about_devices_passes(cairn, tmp_path):
    result = cairn("doctor", "--runtime", "local", "--json", env={"CAIRN_HOST_ROOT": str(tmp_path)})
    statuses = {check["name"]: check["status"] for check in result.json["checks"]}
    assert (result.returncode, result.json["ready"], result.json["findings"][0]["code"]) == (3, False, "no-device")
    assert {statuses[name] for name in ("driver", "firmware", "chip", "health", "free devices")} == {"not-examined"}


def test_what_a_person_sees(cairn, host, recipe_file):
    host.show(processes={0: (4242, "python\x1b[2J")})
    result = cairn("doctor", "--recipe", recipe_file, "--runtime", "local", "--chip", "a3", env=host.free_space(99))
    assert result.returncode == 1
    assert "fix: Add --chip a2" in result.stdout
    assert "device 0: held by python\\x1b[2J (pid 4242)" in result.stdout
    assert result.stdout.splitlines()[-1].startswith("Not ready (ok ")


def test_an_old_driver_is_a_warning_for_the_stack_that_wants_a_newer(doctor, host):
    assert faults(doctor(cann="9.0.0")) == {"driver": ("warning", "old-driver")}
    assert "older than named for 9.0.0" in next(c.summary for c in doctor(None).checks if c.name == "driver")
    host.versions("24.1.rc3.7", "7.5.0.2.220")
    assert faults(doctor()) == faults(doctor(None)) == {"driver": ("warning", "old-driver")}


@pytest.mark.parametrize(
    ("firmware", "verdict", "expected"),
    [
        ("7.8.0.5.216", "NA", None),
        ("7.8.99.1.1", "NA", None),
        ("6.4.0.4.220", "NA", ("warning", "firmware-mismatch")),
        ("7.8.0.5.216", "NOK", ("error", "firmware-mismatch")),
        ("", "NA", ("not-examined", "not-examined")),
    ],
)
def test_firmware_is_judged_by_the_driver(doctor, host, firmware, verdict, expected):
    host.versions("25.5.0", firmware, verdict)
    assert faults(doctor()).get("firmware") == expected


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("exec sleep 600", ("error", "driver-broken")),
        ("echo 'dcmi module initialize failed. ret is -8005'; exit 1", ("error", "device-busy")),
        ("echo a table of the future", ("not-examined", "not-examined")),
    ],
)
def test_a_silent_npu_smi_passes_nothing_that_rests_on_it(doctor, host, monkeypatch, program, expected):
    monkeypatch.setenv("CAIRN_PROBE_SECONDS", "1")
    host.program("usr/local/bin/npu-smi", f"#!/bin/sh\n{program}\n")
    assert faults(doctor()) == {
        "chip": expected,
        **dict.fromkeys(("health", "free devices", "device memory"), ("not-examined",)),
    }


def test_health_and_holders(doctor, host):
    host.show(health={3: "Alarm"}, processes={0: (7, "vllm")})
    doctor_report = doctor(devices=8)
    assert faults(doctor_report) == {"health": ("warning", "device-health"), "free devices": ("error", "device-busy")}
    assert doctor_report.findings[-1].evidence == ("device 0: held by vllm (pid 7)", "device 3: its health is Alarm")


def test_a_chip_that_no_image_serves(doctor, host):
    host.show(name="310P3")
    assert faults(doctor(None)) == {"chip": ("error", "wrong-chip")}


def test_memory_and_disk_against_the_model(doctor, host):
    saving = ("trainer.save_freq=20", "trainer.total_training_steps=90", "trainer.total_epochs=90")
    offload = "actor_rollout_ref.actor.fsdp_config.optimizer_offload=true"
    host.machine(cpus=192, memory_gib=64)
    host.free_space(400)
    doctor_report = doctor(model="Qwen/Qwen3-8B-Base", devices=8, set=(*saving, offload))
    assert faults(doctor_report) == {
        "memory": ("warning", "host-memory"),
        "disk for runs": ("error", "disk-low"),
        "weights": ("error", "no-weights"),
    }
    assert "5 checkpoints of about 91.5 GiB" in doctor_report.findings[1].message  # 8,190,735,360 x 12 bytes
    kept = doctor(model="Qwen/Qwen3-8B-Base", devices=8, set=(*saving, "trainer.max_actor_ckpt_to_keep=2"))
    assert "disk for runs" not in faults(kept)


def test_a_chip_with_half_the_memory(doctor, host):
    host.show(name="910B4")
    table = host.root / "usr/local/Ascend/driver/lib64/info.txt"
    assert "device memory" not in faults(doctor("dapo_qwen3_8b", devices=4))
    table.write_text(table.read_text().replace("65536", "32768"))
    assert faults(doctor("dapo_qwen3_8b", devices=4))["device memory"] == ("warning", "device-memory")
    assert "device memory" not in faults(doctor("opd_qwen2_5_0_5b"))


def test_chip_ports_are_examined_for_many_nodes(doctor, host):
    assert faults(doctor(nodes=2)) == {"other nodes": ("not-examined", "not-examined")}
    host.write("usr/local/Ascend/driver/tools/hccn-link.1", "link status: DOWN\n")
    assert faults(doctor(nodes=2))["links"] == ("error", "link-down")
    host.program("usr/local/Ascend/driver/tools/hccn_tool", "#!/bin/sh\necho permission denied; exit 1\n")
    assert faults(doctor(nodes=2))["links"] == ("not-examined", "not-examined")


# Failures that users have reported. Those that need the engine are in tests/e2e/test_devices.py.


@pytest.mark.parametrize(
    ("path", "check"), [("dev/davinci_manager", "device nodes"), ("usr/local/Ascend/driver/lib64", "driver")]
)
def test_reported_driver_not_mounted(doctor, host, path, check):
    (host.root / path).rename(host.root / "gone")
    assert faults(doctor())[check] == ("error", "driver-missing")


def test_reported_hccl_port_clash(doctor):
    with socket.create_server(("127.0.0.1", 0)) as other_job:
        doctor_report = doctor(env=(f"HCCL_IF_BASE_PORT={other_job.getsockname()[1] - 3}",))
    assert faults(doctor_report) == {"ports": ("error", "ports-busy")}


def test_reported_seven_devices_for_a_job_of_eight(make_host, doctor, monkeypatch):
    monkeypatch.setenv("CAIRN_HOST_ROOT", str(make_host(ids=range(7)).root))
    assert faults(doctor(devices=8)) == {"free devices": ("error", "too-few-devices")}


def test_reported_too_few_cpus_for_rays_bundles(doctor, host):
    host.write("sys/fs/cgroup/cpu.max", "max 100000\n")
    assert faults(doctor(devices=8)) == {}
    assert faults(doctor(devices=8, set=("ray_kwargs.ray_init.num_cpus=24",))) == {"cpus": ("error", "too-few-cpus")}
    host.write("sys/fs/cgroup/cpu.max", "1600000 100000\n")
    assert faults(doctor(devices=8)) == {"cpus": ("error", "too-few-cpus")}
    assert faults(doctor(devices=8, set=("ray_kwargs.ray_init.num_cpus=25",))) == {}


def test_reported_visible_devices_that_do_not_start_at_zero(doctor):
    doctor_report = doctor(devices=4, env=("ASCEND_RT_VISIBLE_DEVICES=4,5,6,7",))
    assert faults(doctor_report) == {"free devices": ("error", "device-visibility")}


@pytest.mark.parametrize(("gib", "status"), [(9, "warning"), (0.0625, "error")])
def test_reported_shared_memory_too_small(doctor, host, gib, status):
    host.free_space(gib)
    assert faults(doctor()) == {"shared memory": (status, "shm-too-small")}


def test_the_report_keeps_the_evidence_and_names_nobody(cairn, host, recipe_file, tmp_path):
    host.show(processes={0: (4242, "secret-project")})
    env = {**host.env, "LOGNAME": "alice"}
    result = cairn(
        "doctor", "--recipe", recipe_file, "--devices", 8, "--runtime", "local", "--report", "--json", env=env
    )
    text = (tmp_path / result.json["report"]).read_text()
    report = json.loads(text)
    assert (report["version"], report["stand_in_host"], report["stack"]["chip"]) == (1, True, "a2")
    assert report["hosts"][0]["board"]["firmware version"] == "7.8.0.5.216"
    assert sum("910B3" in line for line in report["hosts"][0]["npu_smi_info"]) == 8
    assert "device-busy" in [finding["code"] for finding in report["findings"]]
    assert [word for word in ("secret-project", "4242", "SERIAL", str(tmp_path)) if word in text] == []


def test_what_a_failing_tool_prints_is_redacted_too(doctor, host, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_abcdefgh")
    monkeypatch.setenv("LOGNAME", "alice")
    private = [
        "hf_abcdefgh",
        "alice",
        "/home/bob",
        "192.0.2.7",
        "2001:db8::7",
        "02:42:ac:11:00:02",
        socket.gethostname(),
    ]
    host.program("usr/local/bin/npu-smi", f"#!/bin/sh\necho {' '.join(private)} 7.8.0.5.216; exit 1\n")
    (evidence,) = next(f["evidence"] for f in redacted_report(doctor())["findings"] if f["code"] == "driver-broken")
    assert [word for word in private if word in evidence.split()] == []
    assert evidence.endswith(" 7.8.0.5.216")


def result_line(rank, error=0.0, sums=(3.0,)):
    fields = {"rank": rank, "matmul_error": error, "sums": sums, "versions": {"torch": "2.9.0"}}
    return f"cairn-device-test {json.dumps(fields)}\n"


@pytest.mark.parametrize(
    ("second", "status"),
    [
        (result_line(1), "ok"),
        (result_line(1, error=1.0), "error"),
        (result_line(1, error=float("nan")), "error"),
        (result_line(1, sums=(2.0,)), "error"),
        (result_line(0), "error"),
        ("Segmentation fault\n", "error"),
    ],
)
def test_the_device_test_needs_an_exact_answer_from_every_device(second, status):
    assert judge(result_line(0) + second, world=2).status == status


@pytest.mark.parametrize("words", [("--runtime", "pod"), ("--devices", "2"), ("--hosts", "ssh://a,ssh://a")])
def test_wrong_calls(cairn, words):
    result = cairn("doctor", *words, "--json")
    assert (result.returncode, result.json["findings"][0]["code"]) == (2, "usage")


def test_the_disk_of_a_recipe_sized_by_epochs(doctor, tmp_path):
    """7,473 rows in batches of 128 for 15 epochs are 870 steps, with a save after every 58."""
    shutil.rmtree(tmp_path / "data/gsm8k")
    doctor_report = doctor("grpo_qwen2_5_32b", unset=("trainer.max_actor_ckpt_to_keep",))
    assert "keep 15 checkpoints" in next(f.message for f in doctor_report.findings if f.code == "disk-low")


@pytest.mark.parametrize("with_recipe", [False, True])
@pytest.mark.parametrize("gpu", [False, True])
def test_doctor_answers_for_cuda(cairn, host, recipe_file, with_recipe, gpu):
    if gpu:
        host.write("dev/nvidia0", "")
    flags = ["--recipe", recipe_file] if with_recipe else ["--cann", "8.x"]
    result = cairn("doctor", "--chip", "cuda", "--runtime", "local", *flags, "--json", env=host.free_space(4000))
    statuses = {check["name"]: check["status"] for check in result.json["checks"]}
    assert (result.returncode, statuses["gpus"]) == ((0, "not-examined") if gpu else (3, "error"))
    assert "device nodes" not in statuses


def test_a_pod_whose_user_has_no_entry_is_not_ready(doctor, monkeypatch):
    monkeypatch.setattr("os.getuid", lambda: 54321)
    assert faults(doctor()) == {"user": ("error", "no-account")}


def test_doctor_refuses_a_privileged_flag_that_would_do_nothing(cairn, host):
    result = cairn("doctor", "--runtime", "local", "--privileged", env=host.free_space(4000))
    assert result.returncode == 2 and "starts no container" in result.stderr
