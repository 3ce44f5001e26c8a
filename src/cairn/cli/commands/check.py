"""`check`, and the task that makes the key tables which it uses."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cairn.cli.command import Result, command
from cairn.findings import CairnError, Finding, InputError, error, has_errors
from cairn.places import data_root, display_path
from cairn.sizes import GIB
from cairn.terminal import aligned, paint, printable, working

if TYPE_CHECKING:
    from cairn.checks import CheckReport
    from cairn.checks.memory import Phase
    from cairn.recipe import Overrides, Recipe


def _tally(findings: Sequence[Finding]) -> str:
    counts = {kind: sum(finding.severity == kind for finding in findings) for kind in ("error", "warning")}
    text = ", ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count)
    return paint(text or "no findings", "error" if counts["error"] else "warning" if text else "good")


def _print_columns(rows: Sequence[Sequence[str]], right: int | None = None) -> None:
    """Without rich, whose import would take a fifth of this command's time."""
    for line in aligned(rows, right):
        print(f"  {line}")


def _print_memory(phases: Sequence[Phase], chip: str) -> None:
    from cairn.checks.memory import DEVICE_BYTES

    size = f"; a device has {DEVICE_BYTES[chip] / GIB:.0f} GiB" if chip in DEVICE_BYTES else ""
    print(f"\n{paint('Memory', 'bold')} (an estimate, per device{size})")
    rows = [
        (
            printable(phase.name) + " (per node)" * phase.on_host,
            f"{phase.size / GIB:.1f}",
            f"{phase.largest.name} ({phase.largest.size / GIB:.1f})",
            printable(phase.largest.lower),
        )
        for phase in phases
    ]
    _print_columns([("phase", "GiB", "largest term", "to need less"), *rows], right=1)


def _print_report(recipe: Recipe, report: CheckReport, findings: Sequence[Finding], stack: str) -> None:
    accepted = [f"{code}: {report.reasons[code]}" for code in dict.fromkeys(found.code for found in report.accepted)]
    if report.batch:
        print("\n" * bool(findings) + paint("Batch", "bold"), *map(printable, report.batch), sep="\n  ")
    if report.memory:
        _print_memory(report.memory, recipe.chip)
    for title, lines in (("Accepted", accepted), ("Not checked", report.skipped)):
        if lines:
            print("\n" + paint(title, "bold"), *map(printable, lines), sep="\n  ")
    print(f"\n{printable(recipe.file)} on {stack}: {_tally(findings)}")


def _load(name: str, overrides: Overrides) -> tuple[Recipe, Sequence[Finding]]:
    from cairn.recipe import find_recipe, load_recipe

    path = find_recipe(name)
    if path.suffix not in (".yaml", ".yml") and path.is_file():
        from cairn.importing import import_script, is_script

        if is_script(path):
            imported = import_script(path, overrides=overrides)
            return imported.recipe, imported.findings
    return load_recipe(path, overrides), ()


def _check_one(name: str, overrides: Overrides, root: Path) -> Result:
    from cairn.checks import check_recipe
    from cairn.trainers.stacks import stack_for

    recipe, of_script = _load(name, overrides)
    stack = stack_for(recipe)
    report = check_recipe(recipe, stack, root)
    findings = sorted([*of_script, *report.findings], key=lambda finding: finding.severity != "error")
    where = "GPUs" if recipe.chip == "cuda" else f"CANN {stack.cann}"
    return Result(
        {"recipe": recipe.file, "stack": stack.id, **report.to_json()},
        lambda: _print_report(recipe, report, findings, f"{where} with {stack.trainer} {stack.trainer_version}"),
        findings,
    )


def _check_folder(folder: Path, overrides: Overrides, root: Path) -> Result:
    from cairn.checks.folder import bases, sort_files

    files, others = sort_files(folder)
    if not files:
        fix = "A recipe is a .yaml file with `extends` or `stack`; `cairn list` names examples."
        raise InputError(error("no-recipe", "This folder holds no recipe.", display_path(folder), fix))
    may_be_incomplete = bases(files)
    entries: list[dict[str, Any]] = []
    findings: list[Finding] = []
    verdicts: list[tuple[str, str]] = []
    for path in files:
        name, kind = display_path(path), "recipe"
        try:
            result = _check_one(str(path), overrides, root)
        except CairnError as fault:
            if fault.findings[0].code == "usage":
                raise
            own = [f for f in fault.findings if not (path in may_be_incomplete and f.code == "incomplete")]
            result, kind = Result(findings=own), "base" if len(own) < len(fault.findings) else kind
        entries.append(
            {**result.data, "recipe": name, "kind": kind, "findings": [f.to_json() for f in result.findings]}
        )
        findings += result.findings
        is_base = kind == "base" and not result.findings
        verdicts.append(
            (printable(name), "a base: checked in the recipes that extend it" if is_base else _tally(result.findings))
        )
    verdicts += [(printable(display_path(path)), "not a recipe") for path in others]

    def show() -> None:
        print(end="\n" * bool(findings))
        _print_columns(verdicts)

    data = {"recipes": entries, "ignored": [display_path(path) for path in others]}
    return Result(data, show, list(dict.fromkeys(findings)), exit_code=int(has_errors(findings)))


@command(
    "check",
    example="cairn check dapo_qwen3_8b --devices 4 --set data.train_batch_size=32",
    recipe="A recipe file or a shipped recipe's name, a launch script, a folder of recipes, or - for standard input.",
)
def check(recipe: str, overrides: Overrides, data_path: str | None = None) -> Result:
    """Find every fault that shows without a device, weights or Docker.

    Also explains the batch and estimates memory. Weights and data are used where they are present.
    """
    import os.path

    if recipe != "-" and os.path.isdir(recipe):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        return _check_folder(Path(recipe), overrides, data_root(data_path))
    return _check_one(recipe, overrides, data_root(data_path))


@command(
    "tables",
    example="cairn tables --release 0.9.1",
    release="A verl release. Repeatable; by default, all that have a table.",
    verify="Write nothing, and exit 1 if a table differs from its wheel.",
)
def tables(release: tuple[str, ...] = (), verify: bool = False) -> Result:
    """Make the key tables that `check` uses from verl's published wheels."""
    import re
    import tempfile

    from cairn.files import write_atomically
    from cairn.trainers.verl.generate import make_table, table_text, unpack_wheel
    from cairn.trainers.verl.release import TABLES, known_releases

    if odd := [version for version in release if not re.fullmatch(r"[0-9]+(\.[0-9]+){2}", version)]:
        raise InputError(error("usage", f"{odd[0]!r} is not a release.", "--release", "Write it like 0.9.1."))
    changed: dict[str, bool] = {}
    for version in release or known_releases():
        with working(f"Reading verl {version}"), tempfile.TemporaryDirectory() as scratch:
            text = table_text(make_table(unpack_wheel(version, Path(scratch))))
        path = TABLES / f"{version}.json"
        changed[version] = not path.is_file() or path.read_text("utf-8") != text
        if changed[version] and not verify:
            write_atomically(path, text)
    stale = [
        error("stale-table", f"The table of verl {version} differs from its wheel.", fix="Run `cairn tables`.")
        for version, differs in changed.items()
        if differs and verify
    ]
    words = {True: "differs" if verify else "written", False: "unchanged"}
    rows = [(f"verl {version}", words[differs]) for version, differs in changed.items()]
    return Result({"changed": changed}, lambda: _print_columns(rows), stale)
