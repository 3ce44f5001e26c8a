"""A mock run that the first release ran and resumed once. Its checkpoints, and its log's other lines, are left out."""

import json
import shutil
from pathlib import Path

import pytest

from cairn.runs.record import read_record

STORED = Path(__file__).parent / "ae33c69/run"
RECORD = json.loads((STORED / "run.json").read_text())


@pytest.fixture
def folder(cairn):
    return Path(shutil.copytree(STORED, cairn.data / "runs" / RECORD["id"]))


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_every_field_is_read():
    assert holds(json.loads(read_record(STORED / "run.json").to_text()), RECORD)


def test_the_commands_read_it_and_change_nothing(cairn, folder):
    [listed] = cairn("runs", "--json").json["runs"]
    assert (listed["id"], listed["status"], listed["step"]) == (RECORD["id"], "passed", 3)
    stored = [json.loads(line) for line in (STORED / "metrics.jsonl").read_text().splitlines()]
    read = cairn("metrics", "last", "--json").json
    assert (read["mock"], read["findings"]) == (True, [])
    assert [row["metrics"] for row in read["steps"]] == [row["data"] for row in stored]
    assert cairn("logs", "last").stdout.count("critic/score/mean") == 3
    assert cairn("report", "last", "--out", "report.html").returncode == 0
    assert all((folder / file.name).read_bytes() == file.read_bytes() for file in STORED.glob("*.*"))


@pytest.mark.parametrize("env", [{}, {"DOCKER_HOST": "unix:///absent"}], ids=["as-it-is", "no-docker"])
def test_a_replay_would_give_the_trainer_the_same_command(cairn, folder, env):
    replay = cairn("replay", "last", "--plan", "--json", env=env)
    assert replay.returncode == 0
    assert [each for each in replay.json["differences"] if each["key"].startswith(("argv", "recipe"))] == []
    moved = {each["key"]: (each["was"], each["now"]) for each in replay.json["differences"]}
    assert moved["stack.versions.megatron-core"] == ("0.12.1", "0.16.2")  # it kept no stack, so it gets today's
    assert "image.lock_hash" in moved


@pytest.mark.trainer
def test_it_trains_again_with_its_own_reward_file(cairn, folder):
    result = cairn("resume", "last", "--from-step", 0, "--steps", 2, "--quiet", "--json")
    assert (result.returncode, result.json["status"]) == (0, "passed"), result.output
    record = json.loads((folder / "run.json").read_text())
    assert holds(record["attempts"][:2], RECORD["attempts"])
    assert record["reward_source"] == RECORD["reward_source"]


def field_paths():
    yield from ((name,) for name in RECORD)
    yield from (("options", name) for name in RECORD["options"])
    yield from (("attempts", -1, name) for name in RECORD["attempts"][-1])


@pytest.mark.parametrize("path", list(field_paths()), ids=lambda path: ".".join(map(str, path)))
def test_a_null_in_any_field_is_read_or_named(tmp_path, path, monkeypatch, capsys):
    from cairn.cli.program import main

    folder = Path(shutil.copytree(STORED, tmp_path / "runs/damaged"))
    damaged = part = json.loads(json.dumps(RECORD))
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = None
    (folder / "run.json").write_text(json.dumps(damaged))
    for words in (["runs"], ["metrics", "damaged"], ["explain", "damaged"], ["compare", "damaged", str(STORED)]):
        monkeypatch.setattr("sys.argv", ["cairn", *words, "--data-path", str(tmp_path)])
        try:
            main()
        except SystemExit as ended:
            assert ended.code == 1 or "[bad-record]" in capsys.readouterr().err
