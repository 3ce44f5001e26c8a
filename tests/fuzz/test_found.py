"""Inputs of the kinds on which the fuzzer has crashed a parser."""

import json

import pytest
from fixtures.scripts import import_script

from cairn.inputs.shape import shape_of
from cairn.secrets import secrets_in_text
from fuzz.samples import model_configs, run_records
from fuzz.targets import TARGETS
from fuzz.trial import attempt

FOUND = {
    "errors that the grammar recovers from slowly": ("bash", "A=(a b" + ");" * 20_000, "refused"),
    "a key with thousands of parts": (
        "import",
        f"python3 -m verl.trainer.main_ppo data.train_files=a/b.parquet {'actor.' * 8000}x=1",
        "refused",
    ),
    "pairs within pairs": ("secrets", "key:" * 10_000, "read"),
}


@pytest.mark.parametrize(("name", "text", "outcome"), FOUND.values(), ids=FOUND)
def test_an_input_that_could_be_slow_ends_soon(name, text, outcome, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert attempt(TARGETS[name].read, text.encode()) == outcome


def test_the_longest_script_is_still_parsed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = "python3 train.py \\\n" + "    a.long.enough.key=${A:-some/value} \\\n" * 6000
    assert attempt(TARGETS["bash"].read, script.encode(), cpu_seconds=30) == "read"


def test_a_secret_deep_in_other_pairs_is_found_whole():
    secret = "9fQ2xLp0" * 20
    assert secret in secrets_in_text("aa=1:" * 30 + f"password={secret}")


def test_a_dimension_that_no_model_can_have_is_unknown():
    config = json.loads(model_configs()[0])
    assert shape_of("a", config) and shape_of("a", {**config, "vocab_size": 10**400}) is None


@pytest.mark.parametrize("words", ["check ~no-such-user/a.yaml", "metrics ~no-such-user/a.log"])
def test_an_unknown_home_is_a_missing_file(cairn, words):
    result = cairn(*words.split(), "--data-path", "~no-such-user")
    assert result.returncode == 2 and "Traceback" not in result.output and "~no-such-user/a." in result.output


@pytest.mark.parametrize("nodes", [0, -1, 10**12])
def test_a_script_with_an_impossible_size_gets_a_finding(nodes, tmp_path):
    words = f"data.train_files=a/b.parquet actor_rollout_ref.model.path=Qwen/Qwen3-8B trainer.nnodes={nodes}"
    (script := tmp_path / "launch.sh").write_text(f"python3 -m verl.trainer.main_ppo {words}\n")
    assert any(f"nnodes is '{nodes}'" in finding.message for finding in import_script(script).findings)


@pytest.mark.parametrize("entry", ["rises_by: 0, last: 2.0", "at_least: 0, min_steps: 1e2"])
def test_an_expectation_holds_numbers_as_strictly_as_the_rest_of_a_recipe(entry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = f"version: 1\nextends: dapo_qwen3_8b\nexpect: {{e: {{metric: reward, source: s, {entry}}}}}"
    assert attempt(TARGETS["expect"].read, text.encode(), cpu_seconds=30) == "refused"


@pytest.mark.parametrize("damage", [{"recipe": "\ud800"}, {"recipe": "version: \ud800"}, {"recipe": "version: 1"}])
def test_a_record_with_a_damaged_recipe_is_refused(damage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record = json.loads(run_records()[0]) | damage
    assert attempt(TARGETS["run-record"].read, json.dumps(record).encode(), cpu_seconds=30) == "refused"
