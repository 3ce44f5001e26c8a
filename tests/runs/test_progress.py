"""What a run prints as it goes, and which commands it offers at its end."""

import functools

import pytest

from cairn.cli.live import _Steps

SLIME_STEP = """\
rollout 0: {'rollout/raw_reward': 0.25}
step 0: {'train/loss': 0.5}
step 1: {'train/loss': 0.4}
perf 0: {'perf/step_time': 2.0, 'perf/tokens_per_gpu_per_sec': 100.0}
rollout 1: {'rollout/raw_reward': 0.5}"""


@pytest.fixture
def run(cairn, start, recipe_file):
    return functools.partial(cairn, "run", recipe_file, "--runtime", "local", "--python", start.program)


def offered(result):
    return [line.split()[1:] for line in result.stdout.splitlines() if line.startswith("  cairn ")]


def test_a_failure_before_any_checkpoint_offers_no_resume(run):
    result = run("--name", "first", "--env", "LAST=0", "--env", "EXIT=1")
    assert offered(result) == [["explain", "first"], ["logs", "first"]]


def test_a_failure_after_a_checkpoint_offers_resume_with_a_word_that_finds_the_run(run, cairn, tmp_path):
    words = ("--steps", "3", "--env", "LAST=1", "--env", "EXIT=1", "--name", "far", "--data-path", cairn.data)
    command, word = offered(run(*words, env={"DATA_PATH": str(tmp_path / "other")}))[-1]
    assert (command, (cairn.folder / word).parent) == ("resume", cairn.data / "runs")


def test_the_lines_of_one_step_are_shown_as_one(run):
    result = run("--quiet", "--steps", "1", "--env", f"SAYS={SLIME_STEP}")
    steps = [line.strip() for line in result.stderr.splitlines() if line.startswith("  step ")]
    assert steps == ["step 0/1  reward +0.250  100 tokens/s per device  2 s left", "step 1/1  reward +0.100"]
    assert "1/1 step in" in result.stdout


@pytest.mark.parametrize(
    ("recipe", "step", "status", "left"),
    [
        ("dapo_qwen3_8b", 0, "Finished the validation", "10 s left"),
        ("dapo_qwen3_8b", 1, "Finished 1 of 2 steps", "5 s left"),
        ("slime_grpo_qwen3_4b", 0, "Finished 1 of 2 steps", "5 s left"),
    ],
)
def test_progress_counts_the_steps_taken_whatever_their_numbers(stored_run, capsys, recipe, step, status, left):
    stored, statuses = stored_run(recipe=recipe), []
    stored.record.total_steps = 2
    _Steps(stored, statuses.append).step(step, {"timing_s/step": 5.0})
    assert (statuses, capsys.readouterr().err) == ([status], f"  step {step}/2  {left}\n")


def test_a_warning_from_before_the_start_is_printed_once_and_stays_in_the_json(run):
    result = run("--steps", "1", "--set", "data.nonsense=1", "--force", "--json")
    assert "unknown-key" in [finding["code"] for finding in result.json["findings"]]
    assert (result.stderr.count("[unknown-key]"), result.stderr.count("Stack: ")) == (1, 1)


def test_a_sweep_names_its_stack_once(run):
    result = run("--steps", "1", "--sweep", "data.seed=1,2")
    assert (result.returncode, result.stderr.count("Stack: ")) == (0, 1)


def test_a_run_killed_before_any_checkpoint_is_not_promised_one(run, cairn):
    result = run("--name", "first", "--env", "LAST=0", "--env", "EXIT=137")
    assert "no checkpoint. `cairn resume first --from-step 0` starts it again" in result.stdout
    again = cairn("resume", "first", "--from-step", 0, "--steps", 1, "--env", "LAST=1", "--env", "EXIT=0")
    assert again.returncode == 0


def test_the_updates_of_a_rollout_are_not_steps(run):
    says = "\n".join([SLIME_STEP, *(f"step {update}: {{'train/loss': 0.3}}" for update in (2, 3))])
    assert run("--steps", "1", "--env", f"SAYS={says}", "--json").json["step"] == 1
    short = run("--steps", "3", "--env", "LAST=1", "--env", f"SAYS={says}", "--json").json
    assert "stopped-short" in [finding["code"] for finding in short["findings"]]
