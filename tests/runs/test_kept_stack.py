"""A run keeps the stack that it started with, whatever happens to the matrix."""

import json
import shutil

import pytest

from cairn.images import plan_build
from cairn.images.pins import pins_for, pins_text
from cairn.paths import IMAGES
from cairn.runs.folder import open_run
from cairn.runs.kept_stack import stack_files, trusted_stack
from cairn.stack import host_arch, resolve_stack

LOCK = f"locks/verl-8.5.1-{host_arch()}.json"


@pytest.fixture
def earlier_run(start, tmp_path, monkeypatch):
    """Makes a run under a matrix with one text replaced, which is gone afterwards."""

    def run(old, new):
        folder = tmp_path / "earlier"
        shutil.copytree(IMAGES / "locks", folder / "locks")
        shutil.copy(IMAGES / "stacks.yaml", folder)
        for file in (folder / "stacks.yaml", folder / LOCK):
            assert old in file.read_text()
            file.write_text(file.read_text().replace(old, new))
        with monkeypatch.context() as patch:
            patch.setenv("CAIRN_STACKS", str(folder))
            made = start("--steps", 2).folder
        shutil.rmtree(folder)
        return made

    return run


def stack_differences(result):
    return {each["key"]: (each["was"], each["now"]) for each in result.json["differences"] if "stack" in each["key"]}


def test_resume_and_replay_take_the_runs_own_row(cairn, earlier_run, start, record):
    folder = earlier_run("0.16.2", "0.16.9")
    assert stack_differences(cairn("replay", folder, "--plan", "--python", start.program, "--json")) == {}
    assert cairn("resume", folder, "--steps", 3, "--json").returncode == 0
    assert record(folder)["stack"]["versions"]["megatron-core"] == "0.16.9"

    run = open_run(folder)
    kept, today = (
        plan_build(stack, False) for stack in (trusted_stack(run, run.recipe()), resolve_stack("verl", "8.x"))
    )
    assert [a.name for a, b in zip(kept.layers, today.layers, strict=True) if a.tag != b.tag] == ["megatron", "verl"]


def test_a_record_alone_gets_todays_row_and_lists_the_difference(cairn, earlier_run, start):
    shutil.copy(earlier_run("0.16.2", "0.16.9") / "run.json", cairn.folder / "theirs.json")
    result = cairn("replay", "theirs.json", "--plan", "--python", start.program, "--json")
    assert stack_differences(result) == {"stack.versions.megatron-core": ("0.16.9", "0.16.2")}


def test_a_table_is_among_a_stacks_files_only_if_it_is_the_users_own(tmp_path, monkeypatch):
    shutil.copytree(IMAGES / "locks", tmp_path / "locks")
    shutil.copy(IMAGES / "stacks.yaml", tmp_path)
    monkeypatch.setenv("CAIRN_STACKS", str(tmp_path))
    stack = resolve_stack("verl", "8.5.1")
    (tmp_path / "tables").mkdir()
    (tmp_path / (table := f"tables/vllm-{stack.versions['vllm']}.json")).write_text("{}")
    assert list(map(str, stack_files(stack, [stack.arch]))) == ["stacks.yaml", LOCK, table]


def test_a_resume_on_another_stack_keeps_both(cairn, start, record):
    folder = start("--steps", 2).folder
    assert cairn("resume", folder, "--steps", 3, "--cann", "9.1", "--json").returncode == 0
    assert record(folder)["stack"]["id"] == "verl-9.1.0"
    assert (folder / "stack-before-attempt-2" / LOCK).read_bytes() == (IMAGES / LOCK).read_bytes()
    assert (folder / "stack" / LOCK.replace("8.5.1", "9.1.0")).exists()


def test_the_runs_pins_beat_those_of_cairn_lock(cairn, start, monkeypatch):
    folder, key = start("--steps", 2).folder, "git https://git.invalid/a.git main"
    (folder / "stack/cairn.lock").write_text(pins_text({key: {"commit": "a" * 40}}))
    (cairn.folder / "cairn.lock").write_text(pins_text({key: {"commit": "b" * 40}}))
    assert cairn("resume", folder, "--steps", 3, "--json").returncode == 0
    monkeypatch.chdir(cairn.folder)
    run = open_run(folder)
    assert pins_for(trusted_stack(run, run.recipe()))[key] == {"commit": "a" * 40}
    assert json.loads((cairn.folder / "cairn.lock").read_text())["pins"][key] == {"commit": "b" * 40}


@pytest.mark.parametrize("old", ["https://gitcode.com", "quay.io"])
def test_somebodys_run_reaches_no_host_that_the_matrix_does_not_name(cairn, earlier_run, start, old):
    folder = earlier_run(old, new := old.replace(".com", ".invalid").replace(".io", ".invalid"))
    replay = ("replay", folder, "--plan", "--python", start.program, "--json")
    (finding,) = cairn(*replay).json["findings"]
    assert finding["code"] == "other-sources" and new in finding["message"]
    assert cairn(*replay, env={"CAIRN_STACKS": str(folder / "stack")}).returncode == 0
