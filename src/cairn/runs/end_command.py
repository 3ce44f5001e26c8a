"""Runs the user's --on-end command. No record holds it: it may carry a secret, and it runs outside any container."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess

from cairn.paths import RUN_RECORD, display_path
from cairn.runs.folder import Run
from cairn.runs.restart_policy import cause_of
from cairn.secrets import mask_finding
from cairn.terminal import printable, say

_OUTPUT = "on-end.log"


def run_end_command(run: Run, command: str) -> None:
    record, output = run.record, run.folder / _OUTPUT
    cause = cause_of([mask_finding(finding) for finding in record.current_findings])
    described = {
        "CAIRN_RUN_ID": run.id,
        "CAIRN_RUN_NAME": record.options.name or record.name,
        "CAIRN_RUN_DIR": str(run.folder),
        "CAIRN_RUN_STATUS": record.status,
        "CAIRN_RUN_STEP": str(record.step),
        "CAIRN_RUN_CODE": cause.code if cause else "",
        "CAIRN_RUN_MESSAGE": printable(cause.message) if cause else "",
    }
    # Its output passes through this process, so that a full disk cannot keep the command from running.
    ended = subprocess.run(
        command,
        shell=True,
        env={**os.environ, **described},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if ended.returncode:
        say(printable(f"The --on-end command ended with exit code {ended.returncode}: see {display_path(output)}"))
    with contextlib.suppress(OSError), output.open("ab") as file:
        shutil.copymode(run.folder / RUN_RECORD, output)
        file.write(ended.stdout + f"cairn: --on-end ended with exit code {ended.returncode}\n".encode())
