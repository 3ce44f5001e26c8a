from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cairn.cli.command import Result, command
from cairn.cli.option import require_file_place
from cairn.findings import Finding, has_errors
from cairn.paths import RUN_RECORD, data_root, display_path
from cairn.terminal import printable

if TYPE_CHECKING:
    from cairn.explain import Diagnosis
    from cairn.recipe import Overrides, Recipe
    from cairn.runs import Run

_NO_ENDING = """\
This log shows no error, and does not show that the job finished.
If the job is gone, it was killed: see `dmesg` and the scheduler's events.
If it hangs, `ray status` shows requests that wait for devices or CPUs, and
`py-spy dump --pid PID` shows where a worker waits."""


@command(
    "import",
    example="cairn import run_grpo.sh --env NNODES=2 --chip a3\ncairn import run.sh --base dapo_qwen3_8b --out my.yaml",
    script="A bash launcher of verl, slime or vime, or - for standard input. It is read, never run.",
    out="Where to write the recipe, or - for standard output (default: the script's name with .yaml, here).",
    base="A recipe to extend; only the difference is written.",
    arg='One of the script\'s own arguments ("$@"). Repeatable.',
    verbose="List each path that moved and each command that is left out.",
)
def import_(
    script: str,
    overrides: Overrides,
    out: str | None = None,
    base: str | None = None,
    arg: tuple[str, ...] = (),
    verbose: bool = False,
) -> Result:
    """Turn a shell launcher into a recipe. Here --env supplies the script's variables.

    Exits 1 if the recipe lacks a setting that the script has.
    """
    from cairn.files import write_output
    from cairn.importing import import_script
    from cairn.importing.bookkeeping import in_brief
    from cairn.trainers import importers

    path = Path(script)
    target = None if (out or script) == "-" else Path(out or f"{path.stem}.yaml")
    imported = import_script(
        path, importers(), arguments=arg, base=base, overrides=overrides, folder=target and target.parent
    )
    if target:
        require_file_place(target)
        write_output(target, imported.text, sources=[path])

    def show() -> None:
        if not target:
            print(imported.text, end="")
            return
        recipe, name = imported.recipe, printable(display_path(target))
        state = "an incomplete recipe" if has_errors(imported.findings) else "a recipe"
        print(f"Wrote {name}, {state} for {recipe.trainer} with {len(recipe.settings)} settings.")
        print(
            f"It runs on CANN {recipe.cann} and {recipe.nodes} x {recipe.devices} {recipe.chip.upper()} devices;",
            end="",
        )
        print(f" --cann and --chip choose others.\nNext: cairn check {shlex.quote(name)}")

    data = {"out": target and str(target), "recipe": imported.text, "argv": imported.argv}
    return Result(data, show, imported.findings, findings_on_stderr=not target, brief=list if verbose else in_brief)


def _with_health(diagnosis: Diagnosis, recipe: Recipe | None, mock: bool = False) -> list[Finding]:
    from cairn.verdict.health import HealthWatch, check_health

    return diagnosis.findings + check_health(
        diagnosis.metrics(), HealthWatch(recipe.settings if recipe else None, mock)
    )


def _explain_run(run: Run, also: Sequence[Path], recipe: Recipe | None) -> list[Finding]:
    from cairn.explain import diagnose

    record = run.record
    # The record also knows what no log shows, such as a container that the kernel killed or a failed expectation.
    known = [finding for finding in record.current_findings if finding.severity == "error"]
    if record.status == "failed" and known and known[0].code != "unknown-failure" and not (also or recipe):
        causes = record.attempts[-1].findings if record.attempts and record.attempts[-1].findings else known
        health = (finding for finding in record.current_findings if finding.code.startswith("health-"))
        return list(dict.fromkeys([*causes, *health]))
    offsets = record.attempts[-1].log_offsets if record.attempts else [0]
    starts = {run.log(rank): offset for rank, offset in enumerate(offsets) if run.log(rank).exists()}
    starts |= dict.fromkeys(also, 0)
    recipe = recipe or run.recipe()
    diagnosis = diagnose(list(starts), recipe, starts=list(starts.values()), failed=record.status == "failed")
    findings = _with_health(diagnosis, recipe, record.mock)
    # What a run printed on its way out did not make it fail.
    return [replace(finding, severity="warning") for finding in findings] if record.status == "passed" else findings


def _logs_in(path: Path) -> list[Path]:
    """Return the logs that a name stands for, unless it is a run's."""
    if path.name == RUN_RECORD or (path / RUN_RECORD).exists():
        return []
    if path.is_dir():
        return sorted(file for file in path.iterdir() if {".log", ".out", ".err"} & {*file.suffixes} and file.is_file())
    return [path] if str(path) == "-" or path.exists() or path.suffix in (".log", ".gz", ".out", ".txt") else []


@command(
    "explain",
    example="cairn explain last\ncairn explain node0.log --also node1.log --recipe my.yaml\ncairn explain mini-batch",
    run="A run's folder, its id or 'last'; a log, which may be gzipped; a folder of logs; - for standard input; "
    "or a finding's code.",
    also="The log of another node of the same job. Repeatable.",
    recipe="The recipe that the log ran, so that the fix can quote its values.",
)
def explain(run: str, also: tuple[str, ...] = (), recipe: str | None = None, data_path: str | None = None) -> Result:
    """Name the first real cause of a failure, the lines that show it, and the fix. Exits 1 if there is one.

    Given a finding's code, print what it means, what to do, and the settings involved.
    """
    from cairn.explain import diagnose
    from cairn.recipe import load_recipe

    others, chosen = [Path(name) for name in also], load_recipe(recipe) if recipe else None
    calm = "No sign of a failure. If the job does not learn, `cairn report` looks at its metrics."
    if logs := _logs_in(Path(run)):
        diagnosis = diagnose([*logs, *others], chosen)
        findings = _with_health(diagnosis, chosen, diagnosis.is_mock)
        calm = calm if diagnosis.finished else _NO_ENDING
    else:
        from cairn.cli.code_entry import entry_result, run_or_entry
        from cairn.explain.entries import CodeEntry

        found = run_or_entry(run, data_root(data_path))
        if isinstance(found, CodeEntry):
            return entry_result(found)
        findings = _explain_run(found, others, chosen)
    return Result(findings=findings, show=None if findings else lambda: print(calm))
