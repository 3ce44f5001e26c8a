"""`show`, the exports and the record of `run` hold one command, and the run is judged by it."""

import json
import shlex
from pathlib import Path

import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cairn.importing import import_script
from cairn.plan import resolve
from cairn.recipe import load_recipe
from cairn.run_options import RunOptions
from cairn.runs.lifecycle import Supervision, launch
from cairn.trainers import importers
from cairn.trainers.verl.ppo import Ppo
from cairn.trainers.verl.release import knowledge

ACTOR = "actor_rollout_ref.actor."
NAMES = [
    (ACTOR + "grad_clip", ACTOR + "optim.clip_grad"),
    ("reward_model.num_workers", "reward.num_workers"),
    (
        "actor_rollout_ref.rollout.update_weights_bucket_megabytes",
        "actor_rollout_ref.rollout.checkpoint_engine.update_weights_bucket_megabytes",
    ),
]
LAYERS = st.dictionaries(st.sampled_from(NAMES), st.tuples(st.integers(0, 1), st.integers(2048, 4096)), min_size=1)


def test_the_keys_are_renamed_ones():
    renames = [(entry["old"], entry["new"]) for entry in knowledge()["renamed"]]
    assert all(any(a.startswith(old) and b.startswith(new) for old, new in renames) for a, b in NAMES)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(LAYERS, min_size=3, max_size=5), st.sampled_from(["8.5.0", "8.5.1", "9.1.0"]), st.integers(1, 3))
def test_any_chain_of_recipes_gives_one_command(cairn, start, recipe_file, layers, cann, steps):
    *files, flagged = ({names[which]: value for names, (which, value) in layer.items()} for layer in layers)
    recipe = recipe_file.name
    for number, values in enumerate(files):
        (cairn.folder / f"{number}.yaml").write_text(json.dumps({"version": 1, "extends": recipe, "settings": values}))
        recipe = f"{number}.yaml"
    flags = [recipe, "--cann", cann, "--steps", steps, *(f"--set={key}={value}" for key, value in flagged.items())]

    shown = cairn("show", *flags, "--json").json["argv"]
    manifest = yaml.safe_load(cairn("export", *flags, "--to", "kuberay", "--job", "job").stdout)
    assert cairn("export", *flags, "--to", "sh", "--job", "job", "--out", "run.sh").returncode == 0
    scripted = import_script(cairn.folder / "run.sh", importers()).argv
    run = cairn("run", *flags, "--runtime", "local", "--python", start.program, "--json").json
    recorded = json.loads(Path(run["dir"], "run.json").read_text())["argv"]

    def neutral(argv, run_id, root="/cairn/data"):
        return [word.replace("'", "").replace(f"{root}/runs/{run_id}", "RUN").replace(root, "ROOT") for word in argv]

    command = neutral(shown, "RUN_ID")
    assert neutral(shlex.split(manifest["spec"]["entrypoint"]), "job") == command
    assert neutral(scripted, "job") == command[3:]
    assert neutral(recorded, run["id"], str(cairn.data)) == command
    passed = dict(word.lstrip("+").split("=", 1) for word in command[3:])
    for names, (_, value) in {names: last for layer in layers for names, last in layer.items()}.items():
        assert [passed[name] for name in names if name in passed] == [str(value)]


def test_a_run_is_resolved_once(recipe_file, host, start, monkeypatch):
    calls, with_steps = [], Ppo.with_steps
    monkeypatch.setattr(Ppo, "with_steps", lambda *arguments: calls.append(1) or with_steps(*arguments))
    options = RunOptions(runtime="local", python=str(start.program), steps=3)
    run = resolve(load_recipe(recipe_file), recipe_file.parent / "data", options)
    record = launch(run, Supervision()).run.record
    assert (record.status, record.step, len(calls)) == ("passed", 3, 1)
