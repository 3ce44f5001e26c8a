import json
import shutil

import pyarrow.parquet as pq
import pytest

from cairn.runs.folder import open_run

LR = "actor_rollout_ref.actor.optim.lr"


def outcome(result):
    errors = [finding["code"] for finding in result.json["findings"] if finding["severity"] == "error"]
    return result.returncode, *errors[:1]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".supervisor")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_an_optimizer_setting_is_refused_until_the_optimizer_is_reset(cairn, start, record):
    folder = start().folder
    before = contents(folder)
    refused = cairn("resume", "last", "--steps", 4, "--set", f"{LR}=3e-5", "--force", "--json")
    assert outcome(refused) == (1, "optimizer-restored")
    assert "--reset-optimizer" in refused.json["findings"][0]["fix"]
    assert contents(folder) == before

    assert outcome(cairn("resume", "last", "--steps", 4, "--set", f"{LR}=3e-5", "--reset-optimizer", "--json")) == (0,)
    assert outcome(cairn("resume", "last", "--steps", 5, "--json")) == (0,)
    only_weights = [any("load_contents" in word for word in each["argv"]) for each in record(folder)["attempts"]]
    assert only_weights == [False, True, False]
    # That checkpoint still holds the first learning rate.
    assert outcome(cairn("resume", "last", "--from-step", 2, "--json")) == (1, "optimizer-restored")


def test_a_setting_that_the_checkpoint_does_not_hold_applies_and_is_listed(cairn, start, record):
    folder = start().folder
    key = "actor_rollout_ref.actor.optim.clip_grad"
    result = cairn("resume", "last", "--steps", 3, "--set", f"{key}=0.5", "--json")
    assert outcome(result) == (0,)
    assert {each["key"] for each in result.json["differences"]} == {f"recipe.settings.{key}", "options.steps"}
    assert f"{key}: was (none), now 0.5" in result.stderr
    assert "clip_grad" not in record(folder)["attempts"][0]["provenance"]["recipe"]


@pytest.mark.parametrize("change", ["data", "weights", "model"])
def test_other_inputs_need_force_and_each_attempt_keeps_its_own(cairn, start, record, change):
    folder, words = start().folder, ["resume", "last", "--steps", 3, "--json"]
    first, weights, data = record(folder), cairn.data / "weights/Qwen/Qwen2.5-0.5B", cairn.data / "gsm8k/train.parquet"
    if change == "data":
        pq.write_table(pq.read_table(data).slice(1), data)
    elif change == "weights":
        (weights / "tokenizer.json").write_text("{ }")
    else:
        shutil.copytree(weights, weights.with_name("Other"))
        words += ["--model", "Qwen/Other"]
    assert outcome(cairn(*words)) == (1, "inputs-changed")
    assert record(folder) == first
    assert outcome(cairn(*words, "--force")) == (0,)
    now = record(folder)
    assert now["attempts"][0]["provenance"]["inputs"] == first["inputs"] != now["inputs"]
    assert [each["code"] for each in now["attempts"][1]["findings"]] == ["inputs-changed"]
    (weights / "tokenizer.json").write_text("{  }")
    pq.write_table(pq.read_table(data).slice(1), data)
    assert outcome(cairn("resume", "last", "--steps", 4, "--json")) == (1, "inputs-changed")


def test_changed_reward_code_is_named_and_the_record_holds_what_ran(cairn, start, record, with_reward):
    folder, first = start().folder, with_reward.read_text()
    with_reward.write_text(first.replace("1.0", "0.5"))
    result = cairn("resume", "last", "--steps", 3, "--json")
    assert "reward-changed" in [finding["code"] for finding in result.json["findings"]]
    assert record(folder)["reward_source"] == first

    shutil.copy(with_reward, folder)
    result = cairn("resume", "last", "--steps", 4, "--json")
    assert "recipe.reward.sha256" in [each["key"] for each in result.json["differences"]]
    assert "reward-changed" not in [finding["code"] for finding in result.json["findings"]]
    assert record(folder)["reward_source"] == with_reward.read_text()
    assert record(folder)["attempts"][1]["provenance"]["reward_source"] == first


def test_an_edited_checkout_is_listed(cairn, start):
    (package := cairn.folder / "checkout/verl").mkdir(parents=True)
    (package / "__init__.py").write_text("")
    start("--source", "verl=checkout")
    (package / "__init__.py").write_text("changed = True")
    assert "code.verl" in [each["key"] for each in cairn("resume", "last", "--steps", 3, "--json").json["differences"]]


def test_a_run_starts_over_only_when_asked(cairn, start):
    folder = start("--steps", 5).folder
    shutil.rmtree(folder / "checkpoints")
    before = contents(folder)
    assert outcome(cairn("resume", "last", "--steps", 9, "--json")) == (1, "no-checkpoint")
    assert contents(folder) == before
    assert cairn("resume", "last", "--from-step", 0, "--env", "LAST=0", "--env", "EXIT=1").returncode == 1
    assert len(cairn("metrics", "last", "--json").json["steps"]) == 5


def test_a_run_that_never_took_a_step_starts_again(cairn, start):
    start("--env", "LAST=0", "--env", "EXIT=1")
    assert outcome(cairn("resume", "last", "--env", "LAST=2", "--env", "EXIT=0", "--json")) == (0,)


def test_checkpoints_count_without_the_tracker_file(cairn, start, record):
    folder = start("--steps", 3).folder
    (folder / "checkpoints/latest_checkpointed_iteration.txt").unlink()
    (folder / "checkpoints/global_step_3/data.pt").unlink()
    assert outcome(cairn("resume", "last", "--steps", 4, "--json")) == (0,)
    assert record(folder)["attempts"][1]["from_step"] == 2


@pytest.mark.parametrize("step", [0, 2])
def test_an_earlier_checkpoint_can_be_chosen_and_no_later_one_is_overwritten(cairn, start, record, step):
    folder = start("--steps", 4).folder
    before = {path: data for path, data in contents(folder / "checkpoints").items() if path.suffix == ".pt"}
    missing = cairn("resume", "last", "--from-step", 7, "--json")
    assert (outcome(missing), missing.json["findings"][0]["fix"]) == (
        (1, "no-checkpoint"),
        "Give --from-step one of: 0, 1, 2, 3, 4.",
    )
    assert outcome(cairn("resume", "last", "--from-step", step, "--json")) == (0,)
    assert record(folder)["attempts"][1]["from_step"] == step
    kept = {**contents(folder / "checkpoints"), **contents(folder / "checkpoints-before-attempt-2")}
    assert before.items() <= kept.items()


@pytest.mark.parametrize(("command", "status"), [("resume", "passed"), ("stop", "stopped")])
def test_a_run_whose_machine_is_gone_is_taken_over_with_force(cairn, start, record, command, status):
    folder = start("--steps", 5, "--env", "LAST=3", "--env", "EXIT=1").folder
    lost = {**record(folder), "status": "running", "ended": None}
    lost["attempts"][0].update(host="pod-a", status="running", ended=None, findings=[], cleared=False)
    (folder / "run.json").write_text(json.dumps(lost))
    words = [command, "last", "--json", *(["--env", "LAST=5", "--env", "EXIT=0"] if command == "resume" else [])]
    refused = cairn(*words)
    assert outcome(refused) == (1, "other-host")
    assert "--force" in refused.json["findings"][0]["fix"]
    assert cairn(*words, "--force").json["status"] == status
    assert "pod-a" in record(folder)["attempts"][0]["findings"][0]["message"]


def test_force_does_not_take_a_run_that_is_still_supervised(cairn, start):
    run = open_run(start().folder)
    run.record.status, run.record.attempts[0].host = "running", "pod-a"
    run.save()
    assert run.claim()
    assert outcome(cairn("resume", "last", "--force", "--json")) == (1, "other-host")
    run.release()


def test_strict_replay_accepts_a_resumed_run_unless_its_settings_changed_on_the_way(cairn, start, with_reward):
    start()
    cairn("resume", "last", "--steps", 3)
    words = ("replay", "last", "--strict", "--python", start.program, "--json")
    again = cairn(*words)
    assert (outcome(again), again.json["differences"], again.json["step"]) == ((0,), [], 3)
    cairn("resume", "last", "--steps", 4, "--set", "actor_rollout_ref.actor.entropy_coeff=0.1")
    refused = cairn(*words)
    assert outcome(refused) == (1, "differs")
    assert (
        refused.json["differences"][0]["key"] == "before-step-4.recipe.settings.actor_rollout_ref.actor.entropy_coeff"
    )
