import json
import shutil
from dataclasses import asdict

import pytest
from fixtures.mocked import repeatable

from cairn.metrics import read_metrics
from cairn.run_options import RunOptions
from cairn.runs.provenance import fingerprint
from cairn.runs.replay import replay_options
from cairn.verdict.differences import ABSENT, record_differences

LR = "actor_rollout_ref.actor.optim.lr"


def test_differences_name_a_cause_once_and_leave_out_the_runs_own_name(stored_run):
    records = [stored_run(settings=[f"{LR}={rate}"]).record for rate in (1, 2)]
    for record, rate in zip(records, (1, 2), strict=True):
        record.argv = ["python", f"{LR}={rate}", f"out=/data{rate}/runs/{record.id}/x", "--seed", str(rate)]
        folder = f"/data{rate}/runs/{record.id}"
        record.mounts = [{"source": folder, "target": folder, "read_only": False}]
        record.nodes = [{"facts": {"driver": f"25.{rate}"}, "device_ids": [0]}]
    records[1].packages = {"torch": "2.9.0"}
    assert {each.key: each.values for each in record_differences(list(map(asdict, records)))} == {
        f"recipe.settings.{LR}": ("1", "2"),
        "argv.seed": ("--seed 1", "--seed 2"),
        "node0.driver": ("25.1", "25.2"),
        "packages.torch": (ABSENT, "2.9.0"),
    }


def test_a_record_by_itself_reaches_nothing_beyond_this_machines_data_root(stored_run):
    theirs = {"privileged": True, "hosts": ("ssh://a",), "python": "/x", "sources": {"verl": "/"}, "secrets": ("KEY",)}
    record = stored_run(mock=False).record
    record.options = RunOptions(**theirs, steps=9, deterministic=True)
    options = replay_options(record, RunOptions())
    assert not any(getattr(options, name) for name in theirs)
    assert (options.steps, options.deterministic) == (9, True)
    assert replay_options(record, RunOptions(hosts=("ssh://b",))).hosts == ("ssh://b",)


def test_plan_lists_what_differs_from_a_record_alone_and_starts_nothing(cairn, stored_run):
    run = stored_run(mock=False, runtime="local")
    for folder in ("weights/Qwen/A", "weights/Qwen/B"):
        (cairn.data / folder).mkdir(parents=True)
        (cairn.data / folder / "config.json").write_text("{}")
        run.record.inputs[folder] = fingerprint(cairn.data / folder)
    run.record.cairn, run.record.runtime, run.record.packages = "0.0.1", "local", {"verl": "0.0.2"}
    run.record.stack["versions"]["torch"] = "1.0"
    (cairn.folder / "theirs.json").write_text(run.record.to_text())
    shutil.rmtree(run.folder)
    (cairn.data / "weights/Qwen/A/config.json").write_text("[]")
    shutil.rmtree(cairn.data / "weights/Qwen/B")

    result = cairn("replay", "theirs.json", "--plan", "--strict", "--json")
    found = {each["key"]: each for each in result.json["differences"]}
    assert {"cairn", "stack.versions.torch", "packages.verl", "inputs.weights/Qwen/A/config.json"} <= set(found)
    assert found["inputs.weights/Qwen/B"]["now"] == ABSENT
    assert "inputs.weights/Qwen/B/config.json" not in found
    assert "cairn: was 0.0.1, now " in result.stderr
    assert (result.returncode, result.json["findings"][0]["code"]) == (1, "differs")
    assert not list((cairn.data / "runs").iterdir())


def test_a_damaged_record_is_refused(cairn, stored_run):
    record = json.loads(stored_run().record.to_text())
    (cairn.folder / "run.json").write_text(json.dumps({**record, "nodes": 3}))
    result = cairn("replay", "run.json", "--plan")
    assert result.returncode == 2
    assert "run.json" in result.stderr


def learnt(folder):
    metrics = read_metrics(f"{folder}/metrics.jsonl")
    return {step: repeatable(values) for step, values in metrics.items()}


def passed(result):
    assert result.returncode == 0, result.output[-4000:]
    return result.json


@pytest.mark.trainer
@pytest.mark.full
def test_a_replay_from_the_record_alone_gives_the_same_metrics(cairn):
    first = passed(cairn("run", "dapo_qwen3_8b", "--mock", "--deterministic", "--json"))
    shutil.copy(f"{first['dir']}/run.json", cairn.folder / "record.json")
    second = passed(cairn("replay", "record.json", "--strict", "--data-path", "elsewhere", "--json"))
    assert (second["replay_of"], second["differences"]) == (first["id"], [])
    assert (
        len({values["actor/grad_norm"] for values in learnt(first["dir"]).values() if "actor/grad_norm" in values}) > 1
    )
    assert learnt(second["dir"]) == learnt(first["dir"])


@pytest.mark.trainer
@pytest.mark.full
def test_a_long_run_is_reproduced_by_its_replay_and_not_by_one_that_does_not_learn(cairn):
    words = ("run", "dapo_qwen3_8b", "--mock", "--steps", 30, "--json")
    first = passed(cairn(*words))
    again = passed(cairn("replay", first["id"], "--json"))
    assert learnt(again["dir"]) == learnt(first["dir"])
    assert passed(cairn("compare", again["id"], first["id"], "--json"))["verdict"] == "reproduced"
    idle = cairn(*words, "--set", f"{LR}=0").json
    apart = cairn("compare", idle["id"], first["id"], "--json")
    assert (apart.returncode, apart.json["verdict"], apart.json["metric"]) == (1, "diverged", "critic/score/mean")
