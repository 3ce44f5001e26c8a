"""--restarts and --on-end, around a small program that logs steps and writes checkpoints as verl does."""

import json

import pytest
from fixtures.watching import wait_for

# Before the step that FAULTS names for this start, the program is killed, raises or hangs.
FAULTS = """\
starts = pathlib.Path("starts")
with starts.open("a") as file:
    file.write("x")
fault, _, at = [*os.environ["FAULTS"].split(","), *[""] * 9][starts.stat().st_size - 1].partition("@")
def befall(step):
    if at == str(step):
        {"kill": lambda: os.kill(os.getpid(), 9), "raise": lambda: 1 / 0, "hang": lambda: time.sleep(600)}[fault]()
"""
HOOK = 'echo "$CAIRN_RUN_STATUS $CAIRN_RUN_STEP $CAIRN_RUN_CODE" >> ended; echo said # s3cr3t-webhook'


@pytest.fixture
def faulty(start):
    text = start.program.read_text().replace("for step in", f"{FAULTS}for step in")
    text = text.replace('    print(f"step:', '    befall(step)\n    print(f"step:')
    start.program.write_text(text.replace("\nsys.exit(int", '\nbefall("end")\nsys.exit(int'))
    return lambda faults, *words: start("--steps", 5, "--env", f"FAULTS={faults}", *words)


def history(record):
    return [(each["restart_after"], each["from_step"], each["status"]) for each in record["attempts"]]


def refusal(result):
    return next(each["message"] for each in result.json["findings"] if each["code"] == "not-restarted")


def test_passing_faults_cost_no_step(cairn, faulty, record):
    result = faulty("kill@1,hang@4", "--restarts", 3, "--stall-minutes", 0.05, "--on-end", HOOK)
    assert result.returncode == 0, result.output
    assert history(record(result.folder)) == [
        (None, 0, "failed"),
        ("killed", 0, "failed"),
        ("stalled", 3, "passed"),
    ]
    lines = (result.folder / "metrics.jsonl").read_text().splitlines()
    assert [json.loads(line)["step"] for line in lines] == [1, 2, 3, 4, 5]
    assert (cairn.folder / "ended").read_text() == "passed 5 \n"
    assert (result.folder / "on-end.log").read_text().startswith("said\n")
    assert not any(b"s3cr3t" in file.read_bytes() for file in result.folder.rglob("*") if file.is_file())


def test_a_fault_after_the_last_checkpoint_repeats_the_last_steps(faulty, record):
    result = faulty("kill@end", "--restarts", 1)
    assert history(record(result.folder)) == [(None, 0, "failed"), ("killed", 4, "passed")]


@pytest.mark.parametrize(
    ("faults", "restarts", "attempts", "reason"),
    [
        ("raise@2", 3, 1, "would come again"),
        ("kill@2,kill@3", 1, 2, "1 restart allowed"),
        ("kill@3,kill@3,kill@3", 9, 3, "two attempts in a row"),
    ],
)
def test_restarts_end_where_they_would_not_help(faulty, record, faults, restarts, attempts, reason):
    result = faulty(faults, "--restarts", restarts)
    assert (result.returncode, len(record(result.folder)["attempts"])) == (1, attempts)
    assert reason in refusal(result)


def test_a_detached_run_restarts_and_reports_its_end(cairn, faulty, record):
    folder = faulty("kill@2,raise@4", "--restarts", 2, "--detach", "--on-end", HOOK).folder
    wait_for((folder / "on-end.log").exists, seconds=60)
    assert history(record(folder)) == [(None, 0, "failed"), ("killed", 1, "failed")]
    assert (cairn.folder / "ended").read_text().startswith("failed 3 ")


def test_a_run_that_waits_to_restart_is_running_and_can_be_stopped(cairn, faulty, record):
    folder = faulty("kill@2,kill@3,kill@4", "--restarts", 3, "--detach").folder
    wait_for(lambda: [status for *_, status in history(record(folder))] == ["failed"] * 3, seconds=60)
    assert record(folder)["status"] == "running"
    assert cairn("stop", "last", "--json").json["status"] == "stopped"
    assert len(record(folder)["attempts"]) == 3
