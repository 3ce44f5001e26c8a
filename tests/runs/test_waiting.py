import os
import signal

from fixtures.watching import wait_for


def test_waiting_runs_start_in_order_and_a_killed_one_blocks_nobody(cairn, start, runs, record):
    runs.local("holder", devices=6)
    waiting = [start("--name", name, "--devices", 8, "--wait", "--detach", "--env", "WAIT_AT=1") for name in "abc"]
    assert [f"number {place} in the queue" in run.stderr for place, run in enumerate(waiting, 1)] == [True] * 3
    first, second, third = (run.folder for run in waiting)
    try:
        os.kill(int((first / ".supervisor").read_text()), signal.SIGKILL)
        runs.end("holder")
        wait_for(lambda: record(second)["step"] == 1, seconds=60)
        listed = cairn("runs", "--json").json["runs"]
        assert [(run["status"], run["waiting"], run["latest"]) for run in listed] == [
            ("failed", False, {}),
            ("running", False, {"reward": 0.1}),
            ("running", True, {}),
        ]
        assert cairn("resume", "a", "--detach", "--json").json["waiting"]
        assert cairn("stop", "a").stdout == "a waits no longer.\n"
    finally:
        for folder in (first, second, third):
            (folder / "work/go").touch()
    wait_for(lambda: record(third)["status"] == "passed", seconds=60)
    assert record(second)["ended"] <= record(third)["attempts"][0]["started"] and not record(first)["attempts"]
