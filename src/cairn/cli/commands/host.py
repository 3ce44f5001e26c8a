from __future__ import annotations

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

from cairn.cli.command import Result, command
from cairn.findings import InputError, error, has_errors
from cairn.paths import data_root
from cairn.run_options import RunOptions
from cairn.terminal import paint, print_table, print_text, printable

if TYPE_CHECKING:
    from cairn.doctor import DoctorReport
    from cairn.recipe import Overrides

_REPORT_FILE = "cairn-doctor-report.json"
# Errors with these codes mean that the machine lacks something (exit 3), and not merely that the check or run failed.
_LACKS = frozenset(
    {"no-docker", "no-shell", "no-device", "driver-missing", "too-few-devices", "no-image", "no-weights", "no-data"}
)
_STYLES = {"ok": "good", "warning": "warning", "error": "error", "not-examined": "dim"}


@command(
    "doctor",
    example="cairn doctor\ncairn doctor --recipe dapo_qwen3_8b --deep --report",
    recipe="Also check what this recipe needs: its chip, devices, memory, disk, weights and data.",
    run_flags=("hosts", "device_ids", "image", "runtime", "privileged"),
    runtime="docker, or local inside a pod that has the stack.",
    privileged="With --deep: test in a privileged container. Only for root.",
    deep="Run a small matmul and an all-reduce on the devices, in the image.",
    report=f"Write redacted evidence for a bug report to this file (with no value: {_REPORT_FILE}).",
)
def doctor(
    overrides: Overrides,
    options: RunOptions,
    recipe: str | None = None,
    deep: bool = False,
    report: str | None = None,
    data_path: str | None = None,
) -> Result:
    """Say whether this host is ready for a run, and what to do if it is not."""
    import json
    from dataclasses import replace
    from pathlib import Path

    from cairn.cli.loading import load_for
    from cairn.doctor import DoctorOptions, examine, redacted_report
    from cairn.files import write_output
    from cairn.plan import resolve
    from cairn.recipe import Overrides
    from cairn.stack import find_chip

    if not recipe and replace(overrides, cann=None, trainer_version=None, chip=None) != Overrides():
        message = "Of the flags that change a recipe, only --cann, --trainer-version and --chip work without one."
        raise InputError(error("usage", message, fix="Add --recipe."))
    root, chip = data_root(data_path), find_chip(overrides.chip).name if overrides.chip else None
    run = resolve(load_for(recipe, overrides, root), root, options) if recipe else None
    doctor_report = examine(DoctorOptions(root, options, run, overrides.cann, overrides.trainer_version, chip, deep))
    findings = doctor_report.findings
    file = (report if isinstance(report, str) else _REPORT_FILE) if report else None
    if file:
        write_output(Path(file), json.dumps(redacted_report(doctor_report), indent=2, ensure_ascii=False) + "\n")
    checks = [{**check.to_json(), "details": check.details} for check in doctor_report.checks]
    lacks = any(finding.code in _LACKS for finding in findings)
    data = {"ready": not has_errors(findings), "checks": checks, "report": file}
    show, preface = partial(_show_verdict, doctor_report, file), partial(_show_checks, doctor_report)
    return Result(data, show, findings, 3 if lacks else None, preface=preface)


doctor.optional = ("report",)


def _show_checks(doctor_report: DoctorReport) -> None:
    width, heading = max(len(check.name) for check in doctor_report.checks), ""
    for check in doctor_report.checks:
        if check.host != heading:
            print(paint(printable(heading := check.host) or "all nodes", "bold"))
        status = paint(f"{check.status.replace('-', ' '):<12}", _STYLES[check.status])
        print_text(f"{status}  {check.name:<{width}}  {printable(check.summary)}", hang=width + 16)
        for line in check.details:
            print_text(f"{'':<{width + 16}}{printable(line)}", hang=2)
    if doctor_report.findings:
        print()


def _show_verdict(doctor_report: DoctorReport, report: str | None) -> None:
    counts = Counter(check.status for check in doctor_report.checks)
    verdict = "Not ready" if counts["error"] else "Ready, as far as examined" if counts["not-examined"] else "Ready"
    tally = ", ".join(f"{status.replace('-', ' ')} {counts[status]}" for status in _STYLES if counts[status])
    print(f"\n{verdict} ({tally}).")
    if report:
        print(f"Wrote {printable(report)}. Read it before you share it.")


@command(
    "fetch",
    example="cairn fetch dapo_qwen3_8b\ncairn fetch dapo_qwen3_8b --hub modelscope\ncairn fetch their-run/",
    recipe="A recipe; or a run (its folder, id or run.json), to get the very revisions that it trained on.",
    hub="huggingface or modelscope (default: $CAIRN_HUB, else huggingface).",
    endpoint="The address of a mirror (default: $HF_ENDPOINT or $MODELSCOPE_ENDPOINT).",
    revision="The trained model's branch, tag or commit; NAME=REVISION for another input. Repeatable.",
    only="weights, data, or config: a model's configuration and tokenizer, which is all that `check` reads.",
    verify="Hash the files that are here, and compare them with the record of their fetch.",
    plan="Say what would be fetched, and write nothing.",
)
def fetch(
    recipe: str,
    overrides: Overrides,
    hub: str | None = None,
    endpoint: str | None = None,
    revision: tuple[str, ...] = (),
    only: str | None = None,
    verify: bool = False,
    plan: bool = False,
    data_path: str | None = None,
) -> Result:
    """Get a recipe's weights and data into the data root. What is here already is kept."""
    from cairn import fetch as fetching
    from cairn.sizes import human_size

    root = data_root(data_path)
    wanted = fetching.wanted_inputs(recipe, root, overrides)
    outcomes, findings = fetching.fetch(
        wanted, root, hub, endpoint, revisions=revision, only=only, verify=verify, plan=plan
    )
    fields = ("name", "kind", "folder", "status", "revision", "bytes")
    rows = [(o.name, o.status, (o.revision or "-")[:12], human_size(o.bytes)) for o in outcomes]

    def show() -> None:
        print_table(("Input", "Status", "Revision", "Download"), rows)
        print(f"\nData root: {printable(str(root))}")

    return Result(
        {"root": root, "items": [{name: getattr(outcome, name) for name in fields} for outcome in outcomes]},
        show,
        findings,
        3 if any(finding.code in _LACKS for finding in findings) else None,
    )
