"""What befalls a run from outside. The trainer is a scripted checkout given by --source, which makes timing exact."""

import os
import random
import signal
import subprocess
import time

import pytest
from fixtures.watching import wait_for

pytestmark = pytest.mark.trainer
SCRIPT = """\
import os, time
print("step:1 - critic/score/mean:0.5 - actor/grad_norm:1.0")
while not os.path.exists("go"):
    if os.path.exists("flood"):
        print("x" * 100_000)
    time.sleep(0.01)
print("step:2 - critic/score/mean:0.75 - actor/grad_norm:1.0")
raise ValueError("the script's own end")
"""


@pytest.fixture(params=["local", pytest.param("docker", marks=pytest.mark.docker)])
def scripted(request, watcher):
    trainer = watcher.cairn.folder / "checkout/verl/trainer"
    trainer.mkdir(parents=True, exist_ok=True)
    for name, text in {"../__init__.py": "", "__init__.py": "", "main_ppo.py": SCRIPT}.items():
        (trainer / name).write_text(text)
    words = ("--source", "verl=checkout", "--env", "CAIRN_MOCK_FORK=0", "--runtime", request.param)
    return ("dapo_qwen3_8b", "--mock", *words)


def status(watcher, folder):
    return next(run for run in watcher.cairn("runs", "--json").json["runs"] if run["id"] == folder.name)


def test_a_detached_run_is_followed_and_stopped(watcher, scripted):
    cairn = watcher.cairn
    process, folder = watcher.start(*scripted, "--detach", "--stall-minutes", "30")
    assert cairn.finish(process).json["status"] == "running"
    follower = cairn.start("logs", "last", "--follow")
    wait_for(lambda: watcher.record(folder)["step"] == 1)
    assert cairn("resume", "last", "--json").json["findings"][0]["code"] == "still-running"
    assert cairn("stop", "last", "--json").json["status"] == "stopped"
    assert "step:1 " in cairn.finish(follower).stdout
    assert watcher.record(folder)["unpinned"] == [f"verl from {cairn.folder / 'checkout'}"]
    watcher.assert_nothing_left(folder)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_a_run_outlives_its_terminal_and_its_cairn(watcher, scripted, number):
    process, folder = watcher.start(*scripted)
    watcher.until_logged(folder, "step:1 ", process)
    process.stdout.close()
    process.stderr.close()
    process.send_signal(number)
    time.sleep(0.5)
    assert status(watcher, folder)["status"] == "running"
    (folder / "work/go").touch()
    wait_for(lambda: watcher.record(folder)["status"] == "failed", seconds=120)
    process.wait(60)
    assert "the script's own end" in watcher.record(folder)["attempts"][0]["findings"][0]["message"]
    assert (folder / "run.log").read_text().count("step:1 ") == 1
    assert len(watcher.cairn("metrics", folder, "--json").json["steps"]) == 2
    watcher.assert_nothing_left(folder)


def test_kill_9_at_any_moment_leaves_a_true_record(watcher, scripted):
    moments = random.Random(0)
    for recorded, longest in [(False, 0.0), (False, 0.4), (True, 0.0), (True, 0.1), (True, 0.6)]:
        process, folder = watcher.start(*scripted)
        if recorded:
            wait_for(lambda folder=folder: watcher.record(folder)["attempts"], process)
        time.sleep(moments.uniform(0, longest))
        process.kill()
        process.communicate()
        if status(watcher, folder)["status"] == "running":
            watcher.until_logged(folder, "step:1 ")
            assert watcher.cairn("stop", folder, "--json").json["status"] == "stopped"
        else:
            assert watcher.record(folder)["status"] == "failed"
        watcher.assert_nothing_left(folder)


def test_a_trainer_killed_from_outside_fails_the_run(watcher, scripted):
    process, folder = watcher.start(*scripted)
    watcher.until_logged(folder, "step:1 ", process)
    if scripted[-1] == "docker":
        watcher.containers(folder)[0].remove(force=True)
    else:
        min(watcher.processes(folder), key=lambda found: found.create_time()).kill()
    result = watcher.cairn.finish(process)
    assert (result.returncode, result.json["findings"][0]["code"], result.json["step"]) == (1, "killed", 1)
    watcher.assert_nothing_left(folder)


def test_a_run_with_no_progress_is_stalled(watcher, scripted):
    process, folder = watcher.start(*scripted, "--stall-minutes", "0.03")
    result = watcher.cairn.finish(process)
    assert (result.returncode, result.json["findings"][0]["code"]) == (1, "stalled")
    watcher.assert_nothing_left(folder)


@pytest.fixture
def small_disk(watcher):
    runs = watcher.cairn.data / "runs"
    runs.mkdir(parents=True, exist_ok=True)
    if os.geteuid() or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", runs]).returncode:
        pytest.skip("mounting a small disk needs root")
    yield
    subprocess.run(["umount", "--lazy", runs], check=True)


def test_a_full_disk_is_named_and_recorded(watcher, scripted, small_disk):
    process, folder = watcher.start(*scripted)
    watcher.until_logged(folder, "step:1 ", process)
    (folder / "work/flood").touch()
    result = watcher.cairn.finish(process)
    assert (result.returncode, result.json["findings"][0]["code"]) == (1, "disk-full")
    assert status(watcher, folder)["status"] == "failed"
    assert len(watcher.cairn("metrics", folder, "--json").json["steps"]) == 1
    watcher.assert_nothing_left(folder)


def test_a_shell_sees_the_recipes_mounts_and_devices(watcher, scripted):
    probe = "npu-smi info -l; python -c 'import verl; print(verl.__file__)'; cat; exit 5"
    result = watcher.cairn("shell", *scripted, "--command", probe, stdin="typed in")
    assert result.returncode == 5, result.stderr
    assert "Total Count : 2" in result.stdout
    assert ("/cairn/source/verl/verl/" if scripted[-1] == "docker" else "/checkout/verl/") in result.stdout
    assert result.stdout.endswith("typed in")
    assert list((watcher.cairn.data / "shell/runs").iterdir()) == []
