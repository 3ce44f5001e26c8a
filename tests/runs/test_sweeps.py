import json
import signal
from xml.etree import ElementTree

import pytest
from fixtures.watching import Watcher, wait_for
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn.cli import sweeping
from cairn.cli.flags import View
from cairn.files import read_yaml
from cairn.findings import CairnError, InputError
from cairn.recipe import Overrides
from cairn.run_options import RunOptions
from cairn.runs.creating import create_run
from cairn.runs.folder import locate_run
from cairn.runs.sweep_lock import claim_sweep
from cairn.runs.sweeps.grid import RecipeSource, combinations, split_values
from cairn.runs.sweeps.planning import plan_sweep

LR = "actor_rollout_ref.actor.optim.lr"


@pytest.fixture
def watch(cairn):
    yield Watcher(cairn)
    if any(cairn.data.glob("runs/.sweeps/s.lock")):
        cairn("stop", "s")


@pytest.fixture
def words(start, recipe_file):
    return ["run", recipe_file, "--runtime", "local", "--python", start.program, "--name", "s", "--json"]


@pytest.fixture
def plan(host, recipe_file, cairn):
    def plan(*sweep, name="s", steps=None, **overrides):
        source = RecipeSource(read_yaml(recipe_file), recipe_file, Overrides(**overrides))
        return plan_sweep(source, combinations(sweep), cairn.data, RunOptions(runtime="local", name=name, steps=steps))

    return plan


def refusal(action, kind=InputError):
    with pytest.raises(kind) as raised:
        action()
    return raised.value.findings


def create_all(sweep):
    for member in sweep.members:
        run = create_run(sweep.root, member.resolved, member.values)
        run.record.status = "passed"
        run.save()
        run.release()


@settings(max_examples=30)
@given(
    st.lists(st.recursive(st.integers(), st.lists) | st.dictionaries(st.sampled_from("ab"), st.integers()), min_size=1)
)
def test_commas_inside_lists_and_mappings_do_not_split(values):
    assert [json.loads(text) for text in split_values(",".join(map(json.dumps, values)))] == values


def test_every_combination_is_made_and_the_last_key_varies_fastest():
    made = combinations([r"a=1, x\,y", "b=[1,2],[]"])
    assert [(each["a"], each["b"]) for each in made] == [("1", "[1,2]"), ("1", "[]"), ("x,y", "[1,2]"), ("x,y", "[]")]


@pytest.mark.parametrize(
    ("sweep", "flags", "told"),
    [
        (["data.seed"], {}, "lacks a key or a value"),
        (["data.seed=1,"], {}, "lacks a key or a value"),
        (["data.seed=[1,2"], {}, "not closed"),
        (["data.seed=1，2"], {}, "full-width comma"),
        (["data.seed=1", "+data.seed=2"], {}, "swept twice"),
        ([f"{LR}=1e-6,0.000001"], {}, "Two runs would have"),
        (["data.seed=1,2"], {"set": ("data.seed=3",)}, "--set gives it too"),
        (["hardware.devices=2,4"], {"devices": 2}, "--devices gives it too"),
        (["hardware.devices=two"], {}, "whole numbers"),
        ([f"{key}=1,2,3" for key in "abcdef"], {}, "729 runs"),
        (["data.seed=1"], {"name": "a/b"}, "cannot be a name"),
        (["data.seed=1"], {"name": "last"}, "newest run"),
    ],
)
def test_a_wrong_call_is_refused(plan, sweep, flags, told):
    assert told in refusal(lambda: plan(*sweep, **flags))[0].message


def test_fields_variables_and_lists_can_be_swept(plan):
    sweep = plan("hardware.devices=4", "env.MODE=a", "trainer.logger=[console],[console,tensorboard]", name=None)
    recipe = sweep.members[1].resolved.recipe
    assert (recipe.devices, recipe.env["MODE"], recipe.settings["trainer.logger"]) == (
        4,
        "a",
        ["console", "tensorboard"],
    )
    assert sweep.members[0].values == {"hardware.devices": 4, "env.MODE": "a", "trainer.logger": ["console"]}
    assert sweep.name == "small-sweep"


def test_one_bad_combination_starts_none(plan, cairn):
    findings = refusal(lambda: plan("data.train_batch_size=16,8", "data.seed=1,2"), CairnError)
    assert "--sweep data.train_batch_size=8" in [finding.where for finding in findings]
    assert findings[-1].evidence == ("data.train_batch_size=8 data.seed=1", "data.train_batch_size=8 data.seed=2")
    assert not (cairn.data / "runs").exists()


def test_the_checkpoints_of_all_runs_must_fit(plan, host, monkeypatch):
    monkeypatch.setenv("PATH", host.free_space(8)["PATH"])
    saving = {"set": ("trainer.save_freq=2",)}
    assert len(plan("data.seed=1", **saving).members) == 1
    assert refusal(lambda: plan("data.seed=1,2", **saving), CairnError)[0].code == "disk-low"


def test_a_sweep_may_grow_but_not_change(plan, with_reward, cairn):
    create_all(plan(f"{LR}=1e-6,3e-6"))
    assert [bool(member.run) for member in plan(f"{LR}=0.000003,1e-5").members] == [True, False]

    def evidence(*sweep, **flags):
        [finding] = refusal(lambda: plan(*sweep, **flags))
        assert finding.code == "name-taken"
        return " ".join(finding.evidence) or finding.message

    assert "data.seed: was (none), now 7" in evidence(f"{LR}=1e-5", set=("data.seed=7",))
    assert "steps" in evidence(f"{LR}=1e-6", steps=9)
    assert f"a sweep of {LR}" in evidence("data.seed=1")
    with_reward.write_text(with_reward.read_text().replace("1.0", "0.5"))
    assert "reward.sha256" in evidence(f"{LR}=1e-6")
    [finding] = refusal(lambda: locate_run("s", cairn.data))
    assert "is a sweep" in finding.message and finding.evidence[1].endswith(f"{LR}=3e-06")


def test_runs_that_another_call_made_during_the_planning_are_not_made_again(plan, cairn, recipe_file, monkeypatch):
    def claim_after_another_call(name, root):
        create_all(plan("data.seed=1,2"))
        return claim_sweep(name, root)

    monkeypatch.setattr(sweeping, "claim_sweep", claim_after_another_call)
    source, grid = RecipeSource(read_yaml(recipe_file), recipe_file, Overrides()), combinations(["data.seed=1,2"])
    options, view = RunOptions(runtime="local", name="s"), View(detach=False, verbose=False, quiet=False, on_end=None)
    result = sweeping.run_sweep(source, grid, cairn.data, options, view)
    assert result.exit_code == 0
    assert sorted(run["dir"] for run in result.data["runs"]) == list(map(str, Watcher(cairn).folders()))


def test_runs_share_the_host_and_a_stopped_sweep_is_finished_by_the_same_command(cairn, words, watch, record):
    words = [*words, "--devices", 4, "--steps", 3, "--env", "WAIT_AT=2", "--sweep", "data.seed=1,2,3"]
    driver = cairn.start(*words)
    wait_for(lambda: [record(folder)["step"] for folder in watch.folders()].count(2) == 2, driver)
    wait_for(lambda: any(cairn.data.glob("runs/*/waiting.log")), driver)
    first, second, third = sorted(watch.folders(), key=lambda folder: record(folder)["sweep"]["data.seed"])
    assert [record(folder)["nodes"][0]["device_ids"] for folder in (first, second)] == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert cairn(*words).json["findings"][0]["code"] == "still-running"

    driver.send_signal(signal.SIGHUP)
    (first / "work/go").touch()
    wait_for(lambda: record(third)["step"] == 2, driver)
    assert cairn("stop", "s").returncode == 0
    stopped = cairn.finish(driver)
    assert stopped.returncode == 128 + signal.SIGTERM
    assert [run["status"] for run in stopped.json["runs"]] == ["passed", "stopped", "stopped"]

    for folder in (second, third):
        (folder / "work/go").touch()
    finished = cairn(*words, "--junit", "out.xml")
    assert (finished.returncode, finished.json["status"]) == (0, "passed")
    assert [[a["from_step"] for a in record(f)["attempts"]] for f in (first, second, third)] == [[0], [0, 1], [0, 1]]
    suites = ElementTree.parse(cairn.folder / "out.xml").getroot()
    assert [suite.get("name") for suite in suites] == [f"small data.seed={seed}" for seed in (1, 2, 3)]


def test_a_detached_sweep_goes_on_after_a_failure_but_not_after_an_edit(cairn, words, watch, record, with_reward):
    flags = ("--devices", 8, "--env", "WAIT_AT=1", "--sweep", "env.EXIT=1,0,00", "--detach")
    log = cairn.data / "runs/.sweeps/s.log"
    assert cairn(*words, *flags).json["log"] == str(log)
    wait_for(lambda: any(cairn.data.glob("runs/*/waiting.log")))
    with_reward.write_text(with_reward.read_text() + "# edited\n")
    for folder in watch.folders():
        (folder / "work/go").touch()
    wait_for(lambda: "FAILED: sweep s" in log.read_text(), seconds=60)
    assert {record(f)["sweep"]["env.EXIT"]: record(f)["status"] for f in watch.folders()} == {
        "1": "failed",
        "0": "passed",
    }
    assert "[sweep-changed]" in log.read_text()
