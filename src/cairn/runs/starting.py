from __future__ import annotations

import os
import secrets
import socket
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from cairn.findings import MachineError
from cairn.host.reservation import reserve
from cairn.images import mock_exceptions
from cairn.plan import LaunchTarget, Plan, ResolvedRun, make_plan
from cairn.plan.environment import RAY_TOKEN
from cairn.runs import provenance
from cairn.runs.folder import Run
from cairn.runs.kept_code import keep_code
from cairn.runs.kept_stack import keep_stack
from cairn.runs.lineage import lineage
from cairn.runs.mock_verdict import coverage_json
from cairn.runs.node_consistency import check_nodes_match
from cairn.runs.record import Attempt, Record
from cairn.runtimes.base import Handle, Job, RuntimeEnvironment
from cairn.runtimes.choice import LOCAL, runtime_for
from cairn.signals import ignoring_hangup
from cairn.terminal import say
from cairn.trainers.base import Coverage


@dataclass(frozen=True)
class Prepared:
    resolved: ResolvedRun
    plan: Plan
    environment: RuntimeEnvironment
    about: Mapping[str, Any] = field(default_factory=dict)  # further fields of the new attempt


def job_of(run: Run, attempt: Attempt, prepared: Prepared | None = None) -> Job:
    """Find an attempt's job again, or with `prepared` make one that can start."""
    logs = [run.log(rank) for rank in range(len(attempt.engines))]
    handle = Handle(attempt.token, run.id, run.folder, attempt.engines, logs, attempt.log_offsets, attempt.secrets)
    if prepared:
        return prepared.resolved.runtime.job(handle, prepared.environment)
    return runtime_for(run.record.runtime).job(handle)


def _provide(resolved: ResolvedRun, may_change: bool) -> tuple[ResolvedRun, RuntimeEnvironment]:
    try:
        return resolved, resolved.runtime.provide(resolved.recipe, resolved.stack, resolved.options)
    except MachineError as failure:
        if not may_change:
            raise
        say(f"{failure.findings[0].message} Using the local runtime instead.")
        return _provide(replace(resolved, runtime=LOCAL), False)


def describe(record: Record, resolved: ResolvedRun, plan: Plan) -> None:
    """Write into a record what will run, apart from the image, the nodes and the inputs."""
    recipe, mock, sources = resolved.effective, resolved.mock, resolved.options.sources
    record.argv, record.env = list(plan.argv), dict(plan.env)
    record.mounts = [asdict(mount) for mount in plan.mounts]
    record.unpinned = [f"{name} from {folder}" for name, folder in sources.items()]
    record.code = provenance.code_fingerprints(sources)
    record.code_files = {place: file.sha256 for place, file in resolved.code.items()}
    record.seeds = provenance.seeds(recipe, resolved.trainer.seeds)
    record.total_steps = resolved.total_steps
    record.set_effective(resolved.recipe, recipe)
    record.depth, record.changes = (mock.depth, [asdict(change) for change in mock.changes]) if mock else (None, [])
    record.features = list(mock.features) if mock else []
    unshown = [Coverage(feature, "not-run", "the run has not got that far") for feature in record.features]
    record.coverage = coverage_json([*unshown, *(mock.gaps if mock else ())])


@ignoring_hangup()
def prepare(run: Run, resolved: ResolvedRun, target: LaunchTarget, devices: int | None = None) -> Prepared:
    """Build what is missing, reserve the recipe's devices or only `devices` of them, and make the plan."""
    resolved, environment = _provide(resolved, resolved.options.may_run_locally and not run.record.runtime)
    run.record.runtime = resolved.runtime.name
    target = replace(target, run_id=run.id, run_folder=run.folder, attempt=len(run.record.attempts) + 1)
    if not resolved.mock:
        request = resolved.allocation
        request = replace(request, recipe=replace(request.recipe, devices=devices or request.recipe.devices))
        target = replace(target, nodes=reserve(request, run.folder, environment.image.get("name")))
    target = replace(
        target, nodes=resolved.runtime.with_other_pods(target.nodes, resolved.effective, environment.packages)
    )
    plan = make_plan(resolved, target)
    # Docker would create a missing folder as root. The mock's fixture is written into these from inside.
    (resolved.root / "cache").mkdir(exist_ok=True)
    for source in (Path(mount.source) for mount in plan.mounts):
        if plan.mock and source.is_relative_to((resolved.root / "cache").resolve()) and not source.exists():
            source.mkdir(parents=True, exist_ok=True)
    return Prepared(resolved, plan, environment)


@ignoring_hangup()
def prepare_attempt(run: Run, resolved: ResolvedRun, target: LaunchTarget) -> Prepared:
    record, prepared = run.record, prepare(run, resolved, target)
    resolved, plan, environment = prepared.resolved, prepared.plan, prepared.environment
    describe(record, resolved, plan)
    record.image, record.packages = environment.image, environment.packages
    record.nodes = [asdict(node) for node in plan.nodes]
    record.inputs, record.lineage = provenance.input_fingerprints(resolved), lineage(resolved.recipe, resolved.root)
    record.revisions = provenance.hub_revisions(resolved.recipe, resolved.root) if resolved.options.reads_inputs else {}
    findings = list(environment.findings)
    if resolved.mock:
        findings += resolved.mock.findings
        record.mock_exceptions = mock_exceptions(resolved.stack, record.image.get("pins"))
    record.findings += [finding for finding in findings if finding not in record.findings]
    if resolved.options.hosts:
        check_nodes_match(plan, environment.image["id"], run.folder)
    return prepared


def secret_values(plan: Plan) -> dict[str, str]:
    return {name: secrets.token_hex(32) if name == RAY_TOKEN else os.environ[name] for name in plan.secrets}


def open_attempt(run: Run, prepared: Prepared) -> Attempt:
    """Record an attempt. This comes before its start, so that whatever starts can be found again."""
    recipe, plan = prepared.resolved.recipe, prepared.plan
    logs = [run.log(rank) for rank in range(len(plan.nodes))]
    attempt = Attempt(
        number=len(run.record.attempts) + 1,
        token=secrets.token_hex(6),
        host=socket.gethostname(),
        engines=[node.engine for node in plan.nodes],
        log_offsets=[log.stat().st_size if log.exists() else 0 for log in logs],
        secrets=list(plan.secrets),
        devices=recipe.nodes * recipe.devices,
        argv=list(plan.argv),
        **prepared.about,
    )
    record = run.record
    record.attempts.append(attempt)
    record.status, record.ended, record.criteria, record.stalled = "running", None, [], False
    record.scores = {}
    record.step = attempt.from_step
    keep_stack(run, prepared.resolved.stack)
    keep_code(run.folder, recipe, prepared.resolved.code)  # a resume may name a further file
    run.write_recipe()
    run.save()
    return attempt
