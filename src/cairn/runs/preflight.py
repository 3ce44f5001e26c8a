"""Everything that can refuse a run before anything is built or written."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from cairn.checks.imports import mock_import_findings
from cairn.findings import CairnError, Finding, InputError, MachineError, counted, error, has_errors, warning
from cairn.host.readiness import account_findings, has_devices, no_device
from cairn.inputs.integrity import input_findings
from cairn.plan import ResolvedRun
from cairn.plan.disk import checkpoint_need, free_bytes
from cairn.recipe.models import model_field
from cairn.runs.lineage import parent_runs
from cairn.sizes import human_size

_MEMORY_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def require_devices(run: ResolvedRun) -> None:
    recipe, options = run.recipe, run.options
    if options.privileged:
        run.runtime.require_privilege()
    if options.mock or options.hosts:
        return
    if not has_devices(recipe.accelerator):
        raise MachineError(no_device(recipe.accelerator))
    if recipe.nodes != (pods := run.runtime.pods):
        message = f"The recipe has {recipe.nodes} nodes, and no hosts are named."
        fix = "Name a Docker host for each with --hosts ssh://node0,ssh://node1, or see `cairn export` for a cluster."
        if pods > 1:
            message = f"The recipe has {counted(recipe.nodes, 'node')}, and the job has {pods} pods."
            fix = f"Change the size of the job, or give --nodes {pods}."
        raise InputError(error("usage", message, recipe.where("hardware.nodes"), fix))


def _free_memory() -> int:
    import psutil

    limits = [file.read_text().strip() for file in _MEMORY_LIMITS if file.is_file()]
    return min([psutil.virtual_memory().available, *(int(limit) for limit in limits if limit.isdigit())])


def _require_memory(run: ResolvedRun) -> None:
    parts = run.mock.memory if run.mock else ()
    if parts and (needed := sum(part.size for part in parts)) > (free := _free_memory()):
        message = (
            f"On real inputs this mock run needs about {human_size(needed)} of memory; {human_size(free)} is free."
        )
        fix = "Give a smaller --model, free some memory, or drop --real-inputs to train a tiny generated model."
        evidence = [f"{human_size(part.size):>9}  {part.what}" for part in parts]
        raise MachineError(error("mock-too-large", message, run.recipe.where("model"), fix, evidence))


def _disk_findings(run: ResolvedRun, resumed: int | None) -> list[Finding]:
    need = checkpoint_need(run, resumed)
    if need and not need.size:
        return []
    if need and (free := free_bytes(run.root)) is not None:
        return need.findings(free, str(run.root))
    reason = "df gave no answer" if need else "the model's size is unknown"
    message = f"Not examined: whether the checkpoints will fit on the disk; {reason}."
    return [warning("not-examined", message, str(run.root), "Check the free space yourself.")]


def _refuse_tiny_parents(run: ResolvedRun) -> None:
    for role, parent, _ in parent_runs(run.recipe, run.root):
        if run.options.reads_inputs and not parent.record.options.reads_inputs:
            message = f"{parent.short_name} was a mock run: its checkpoint is a tiny generated model."
            where = run.recipe.where(model_field(role))
            raise CairnError(
                error("mock-model", message, where, "Name a run on real weights, or run with --mock alone.")
            )


def preflight(run: ResolvedRun, *, force: bool, resumed: int | None = None) -> list[Finding]:
    """Check a run that starts at the beginning or after step `resumed`. Return the findings for its record."""
    require_devices(run)
    findings = list(run.check_report.findings)
    # --force must not bypass the secret check.
    if has_errors(findings) and (not force or any(finding.code == "secret" for finding in findings)):
        fix = "Fix the errors, or pass --force to run anyway. --force does not skip `secret` errors."
        raise CairnError(*findings, error("not-started", "The recipe has errors, so nothing was started.", fix=fix))
    # Before the inputs: nobody should fetch a model only to learn that the mock cannot run it.
    _refuse_tiny_parents(run)
    if run.mock and (lacking := mock_import_findings(run.check_report.imports, run.stack, run.options.unpinned)):
        raise InputError(*lacking)
    _require_memory(run)
    if run.options.reads_inputs:
        if has_errors(inputs := input_findings(run.recipe, run.root)):
            raise MachineError(*inputs)
        machine = _disk_findings(run, resumed)
        if not (run.mock or run.runtime.in_container) and run.recipe.accelerator.is_ascend:
            machine = [*account_findings(), *machine]
        if has_errors(machine) and not force:
            raise MachineError(*machine)
        findings += [*inputs, *machine]
    return [forced_past(finding) if has_errors([finding]) else finding for finding in findings]


def forced_past(finding: Finding) -> Finding:
    return replace(finding, severity="warning", message=f"Forced past an error: {finding.message}")
