from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cairn.cli.command import Result, command
from cairn.cli.flags import View
from cairn.findings import CairnError
from cairn.paths import data_root
from cairn.run_options import RunOptions
from cairn.terminal import printable, say

if TYPE_CHECKING:
    from cairn.verdict.differences import Difference


def _tell(differences: Sequence[Difference]) -> None:
    say("The current environment differs from the recorded run:" if differences else "Nothing differs from the record.")
    for each in differences:
        say(printable(f"  {each}"))


@command(
    "replay",
    example="cairn replay last\ncairn replay their-run.json --plan",
    run="A run's folder, its name or id, 'last', or its record alone (run.json).",
    plan="Only list what differs. Nothing is built or started.",
    strict="Refuse if anything but the host's name and the choice of devices differs.",
    deterministic="Add seeds and Ascend's determinism settings, if the record lacks them.",
    run_flags=(
        *("mock", "real_inputs", "runtime", "steps", "image", "source", "device_ids", "hosts", "privileged"),
        *("secret", "python", "deterministic", "name", "wait", "restarts"),
    ),
)
def replay(
    run: str,
    options: RunOptions,
    view: View,
    plan: bool = False,
    strict: bool = False,
    data_path: str | None = None,
) -> Result:
    """Run again on the run's own stack, after listing how the current environment differs from it."""
    from cairn.cli.starting import announce_stack, detachable
    from cairn.runs.replay import Replay, open_record, record_file

    root = data_root(data_path)
    file = record_file(run, root)
    old = open_record(file)
    again, result = Replay(file, old, _tell, strict), Result()
    try:
        with again.resolved(root, options) as resolved:
            if not plan:
                announce_stack(resolved)
                result = detachable(view, partial(again.start, resolved))
    except CairnError as problem:
        result = Result({}, None, problem.findings, problem.exit_code, findings_on_stderr=True)
    differences = [each.to_json() for each in again.differences]
    data = {**result.data, "replay_of": old.id, "differences": differences}
    return replace(result, data=data, findings=[*result.findings, *again.notes])
