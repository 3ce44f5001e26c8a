import os
import stat

import pytest
from fixtures.watching import wait_for

from cairn.runs.record import read_record


@pytest.mark.parametrize("last", [0, 1])
def test_a_run_that_stops_short_has_not_passed(cairn, start, last):
    result = start("--env", f"LAST={last}", "--junit", "out.xml")
    assert (result.returncode, result.json["status"]) == (1, "failed")
    assert f"after {last} of 2 steps" in result.json["findings"][0]["message"]
    assert "<failure" in (cairn.folder / "out.xml").read_text()


def test_an_attempt_is_not_passed_for_the_steps_of_an_earlier_one(cairn, start):
    start()
    result = cairn("resume", "last", "--from-step", 1, "--env", "LAST=0", "--json")
    assert (result.returncode, result.json["findings"][0]["code"]) == (1, "stopped-short")


@pytest.mark.parametrize(("last", "status"), [(6, "passed"), (5, "failed")])
def test_a_run_sized_by_epochs_is_held_to_the_trainers_own_count(start, last, status):
    by_epochs = ("--unset", "trainer.total_training_steps", "--set", "trainer.total_epochs=2")
    result = start(*by_epochs, "--env", "SAYS=Size of train dataloader: 3, Size of val", "--env", f"LAST={last}")
    assert (result.json["status"], result.json["total_steps"]) == (status, 6)


@pytest.mark.parametrize(("says", "status"), [("step:0 - val-core/gsm8k/acc/mean@1:0.25", "passed"), ("", "failed")])
def test_an_evaluation_passes_once_it_has_a_score(start, says, status):
    assert start("--set", "trainer.val_only=true", "--env", "LAST=0", "--env", f"SAYS={says}").json["status"] == status


def test_last_is_the_newest_by_its_record_and_a_renamed_run_keeps_its_id(cairn, start, monkeypatch):
    monkeypatch.setenv("TZ", "CST-8")
    first = start()
    monkeypatch.setenv("TZ", "UTC")
    second = start()
    assert cairn("stop", "last", "--json").json["id"] == second.json["id"]
    first.folder.rename(first.folder.with_name("baseline"))
    assert cairn("stop", "last", "--json").json["id"] == second.json["id"]
    assert [run["id"] for run in cairn("runs", "--json").json["runs"]] == [first.json["id"], second.json["id"]]
    assert cairn("stop", first.json["id"], "--json").json["dir"].endswith("/baseline")
    (second.folder / "run.json").write_text("{")
    assert cairn("stop", "last", "--json").json["findings"][0]["code"] == "bad-record"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_record_that_an_editor_saved_is_read(stored_run, encoding):
    file = stored_run().folder / "run.json"
    written = read_record(file)
    file.write_text(file.read_text(), encoding, newline="\r\n")
    assert read_record(file) == written


def test_a_running_run_can_be_renamed(cairn, start, record):
    folder = start("--steps", 3, "--env", "WAIT_AT=2", "--detach").folder
    wait_for(lambda: record(folder)["step"] == 2, seconds=60)
    renamed = folder.rename(folder.with_name("renamed"))
    wait_for(folder.is_symlink, seconds=60)
    assert [run["dir"] for run in cairn("runs", "--json").json["runs"]] == [str(renamed)]
    (renamed / "work/go").touch()
    wait_for(lambda: list(folder.parent.iterdir()) == [renamed], seconds=60)
    assert (record(renamed)["status"], record(renamed)["step"]) == ("passed", 3)
    assert (renamed / "checkpoints/global_step_3/data.pt").exists()


def test_a_folder_that_a_kill_left_half_made_is_removed(cairn, start):
    real = start().folder
    hidden = real.rename(real.with_name(f".{real.name}"))
    (left := real.with_name(".20260101-120000-small-ab12")).mkdir()
    for folder in (hidden, left):
        os.utime(folder, (0, 0))
    start()
    assert (hidden.exists(), left.exists()) == (True, False)


@pytest.mark.parametrize("private", [None, "recipe", "parent", "reward"])
def test_a_run_is_no_more_readable_than_its_sources(cairn, start, recipe_file, with_reward, private):
    parent = recipe_file.rename(recipe_file.with_name("parent.yaml"))
    recipe_file.write_text("version: 1\nextends: parent.yaml\n")
    if private:
        {"recipe": recipe_file, "parent": parent, "reward": with_reward}[private].chmod(0o600)
    first = start().folder
    cairn("resume", "last", "--steps", 3)
    cairn("replay", "last", "--python", start.program)
    folders = list(first.parent.iterdir())
    assert len(folders) == 2
    for folder in folders:
        for name in (".", "run.json", "recipe.yaml", "run.log", "metrics.jsonl", "score.py"):
            assert bool((folder / name).stat().st_mode & (stat.S_IRGRP | stat.S_IROTH)) == (private is None), name


def test_what_a_shell_writes_is_kept(cairn, host, recipe_file):
    def shell(command):
        return cairn("shell", recipe_file, "--runtime", "local", "--command", command, "--json")

    assert shell("true").json["dir"] is None
    assert list((cairn.data / "shell/runs").iterdir()) == []
    result = shell("mkdir out; echo weights > out/model; exit 4")
    [kept] = [path for path in (cairn.data / "shell").rglob("*") if path.is_file()]
    assert (result.returncode, str(kept), kept.read_text()) == (4, f"{result.json['dir']}/work/out/model", "weights\n")
    assert "shell/" in result.stderr
