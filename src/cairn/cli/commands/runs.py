from __future__ import annotations

import mmap
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from cairn.cli.command import Result, command
from cairn.findings import Finding, InputError, counted, error
from cairn.paths import data_root

if TYPE_CHECKING:
    from cairn.runs import Run


@command("runs", example="cairn runs\ncairn runs --name lr-sweep", name="Only the run or the sweep of this name.")
def runs(name: str | None = None, data_path: str | None = None) -> Result:
    """List the runs under the data root, oldest first, with their latest scores and the settings that differ."""
    from cairn.cli.run_list import print_rows, rows_of
    from cairn.runs import up_to_date
    from cairn.runs.folder import each_run, named_runs

    root = data_root(data_path)
    findings: list[Finding] = []

    def current(run: Run) -> Run:
        run = up_to_date(run)
        findings.extend(finding for finding in run.record.findings if finding.code == "unsettled")
        return run

    rows = rows_of(map(current, each_run(root, findings) if name is None else named_runs(name, root)))
    nothing = f"There are no runs {f'named {name} ' if name else ''}in {root / 'runs'}."
    return Result({"runs": [row.data for row in rows]}, lambda: print_rows(rows) if rows else print(nothing), findings)


def _start_of_last_lines(path: Path, count: int) -> int:
    if not (size := path.stat().st_size) or not count:
        return size
    with path.open("rb") as file, mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as text:
        start = size - 1
        while count and start >= 0:
            start, count = text.rfind(b"\n", 0, start), count - 1
        return start + 1


@command(
    "logs",
    example="cairn logs last --tail 50 --follow",
    follow="Keep printing until the run ends. Ctrl-C leaves the run alone.",
    tail="Begin with the last this many lines.",
    node="Another node's log; the head is 0.",
)
def logs(
    run: str, follow: bool = False, tail: int | None = None, node: int = 0, data_path: str | None = None
) -> Result:
    """Print a run's log."""
    from cairn.runs import find_run
    from cairn.runs.log_metrics import LogTail

    if tail is not None and tail < 0:
        raise InputError(error("usage", f"{tail} is below zero.", "--tail", "Give a number of lines, such as 50."))
    root = data_root(data_path)
    found = find_run(run, root)
    if not found.log(node).exists():
        message = f"The run has no log of node {node}."
        raise InputError(
            error("usage", message, "--node", f"It has {counted(len(found.logs()), 'node')}, counted from 0.")
        )
    log = LogTail(found.log(node), 0 if tail is None else _start_of_last_lines(found.log(node), tail))
    while True:
        for chunk in iter(log.read, b""):
            sys.stdout.buffer.write(chunk)
        sys.stdout.flush()
        if not follow or found.record.status != "running":
            return Result({"id": found.id, "status": found.record.status, "log": str(log.path)})
        time.sleep(0.3)
        found = find_run(found.folder, root)


@command(
    "stop",
    example="cairn stop last\ncairn stop lr-sweep",
    run="A run's name, its id or a part of it, its folder, or 'last'. A sweep's name stops all of it.",
    force="Record the run as stopped when the machine or pod that ran it is gone.",
)
def stop(run: str, force: bool = False, data_path: str | None = None) -> Result:
    """Stop a run's containers or processes, and nothing else."""
    from cairn.cli.summary import run_json
    from cairn.runs.folder import locate_run, named_runs, open_run
    from cairn.runs.stopping import stop_anywhere, stop_driver

    root = data_root(data_path)
    had_driver = stop_driver(run, root)
    if (members := [each for each in named_runs(run, root) if each.record.sweep]) or had_driver:
        stopped = [run_json(stop_anywhere(member, force=force)) for member in members]
        return Result({"name": run, "runs": stopped}, lambda: print(f"The sweep {run} is stopped."))
    found = open_run(locate_run(run, root))
    was_waiting, status = found.is_waiting, stop_anywhere(found, force=force).record.status
    told = "is stopped" if status == "stopped" else "waits no longer" if was_waiting else f"had already {status}"
    return Result(run_json(found), lambda: print(f"{found.short_name} {told}."))
