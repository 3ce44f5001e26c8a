from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from cairn.checks.context import Phase
from cairn.docker_client import docker_errors
from cairn.doctor.containers import docker_check, image_check
from cairn.doctor.deep import NAME, deep_check
from cairn.doctor.devices import board_probe, device_checks
from cairn.doctor.links import chip_links, cluster_checks
from cairn.doctor.resources import resource_checks, resource_probes
from cairn.doctor.results import Check, DoctorOptions, DoctorReport, Host
from cairn.findings import CairnError, MachineError, has_errors
from cairn.host.machine import Machine, probe_seconds
from cairn.host.probe import HostInfo
from cairn.host.readiness import account_findings, has_devices, no_device
from cairn.host.reservation import MOST_AT_ONCE, machines_of
from cairn.images import image_tag
from cairn.inputs.integrity import data_findings, weight_findings
from cairn.plan import ResolvedRun
from cairn.recipe import Recipe, data_files
from cairn.registry import trainer_names
from cairn.stack import Chip, Stack, resolve_stack
from cairn.terminal import working
from cairn.trainers import check_recipe


def examine(options: DoctorOptions) -> DoctorReport:
    recipe, flags = options.recipe, options.flags
    flags.refuse_contradictions(
        len(flags.docker_hosts), len(flags.device_ids), in_container=options.runtime.in_container
    )
    if flags.privileged:
        options.runtime.require_privilege()
    machines = machines_of(options.runtime, flags.docker_hosts)
    phases = _estimate(options.run) if options.run else ()
    with contextlib.ExitStack() as connections:
        with working("Examining the hosts" if machines[1:] else "Examining the host"):
            with ThreadPoolExecutor(MOST_AT_ONCE) as pool:
                visits = list(pool.map(functools.partial(_visit, options, phases, connections), machines))
            hosts = [host for host, _ in visits if host]
            checks = [check for _, own in visits for check in own]
            if len(hosts) == len(machines) > 1:
                checks += cluster_checks(hosts)
        if recipe and recipe.nodes > len(machines):
            reason, fix = f"the recipe takes {recipe.nodes} nodes", "Name them all with --hosts."
            checks.append(Check.unexamined("other nodes", reason, fix))
        if options.deep:
            ready = not has_errors(finding for check in checks for finding in check.findings)
            checks.append(deep_check(options, hosts) if ready else Check.blocked(NAME, "errors come first"))
    return DoctorReport(options, hosts, [*checks, *(_inputs(recipe, options) if recipe else ())])


def _estimate(run: ResolvedRun) -> Sequence[Phase]:
    # With a root, the check also reads all the data, so it gets one only for a model that the catalogue lacks.
    try:
        return check_recipe(run.recipe, run.stack, None).memory or run.check_report.memory
    except CairnError:  # a damaged config.json, which the check of the weights reports
        return ()


def _stack(options: DoctorOptions, family: str | None) -> Stack | None:
    if options.run:
        return options.run.stack
    if options.cann or options.trainer_version or options.deep:
        chip = options.accelerator.stack_of or options.chip or family
        cann = options.cann or ("x" if options.trainer_version else "8.x")
        return resolve_stack(trainer_names()[0], cann, chip, version=options.trainer_version)
    return None


def _image(options: DoctorOptions, stack: Stack | None) -> str | None:
    if stack and options.runtime.in_container and options.accelerator.has_images:
        return options.flags.image or image_tag(stack, False)
    return options.flags.image


def _visit(
    options: DoctorOptions, phases: Sequence[Phase], connections: contextlib.ExitStack, machine: Machine
) -> tuple[Host | None, list[Check]]:
    checks: list[Check] = []
    try:
        host_info = HostInfo.probe(machine)
        stack = _stack(options, host_info.family)
        host = Host(options, host_info, stack, _image(options, stack), phases)
        with docker_errors("answer", machine.where):
            checks += _host_checks(host, connections)
    except MachineError as problem:
        return None, [replace(c, host=machine.where) for c in [*checks, Check("host", "stopped", problem.findings)]]
    return host, [replace(check, host=machine.where) for check in checks]


def _host_checks(host: Host, connections: contextlib.ExitStack) -> Iterator[Check]:
    options, machine = host.options, host.host_info.machine
    try:
        host.client = connections.enter_context(options.runtime.client(machine.docker_host, probe_seconds()))
    except CairnError as problem:
        yield Check("docker", "cannot be reached", problem.findings)
    if host.client:
        host.info = host.client.info()
        yield docker_check(host)
    host.results |= machine.run_probes(resource_probes(host) | board_probe(host.host_info), slow=2)
    if not options.accelerator.is_ascend:
        yield _gpus(machine, options.accelerator)
    else:
        yield from device_checks(host)
        if not options.runtime.in_container:
            yield Check("user", f"id {os.getuid()}", account_findings())
        if len(options.flags.docker_hosts) > 1 or (options.recipe and options.recipe.nodes > 1):
            yield chip_links(host)
    if host.image:
        yield image_check(host, host.image)
    yield from resource_checks(host)


def _gpus(machine: Machine, chip: Chip) -> Check:
    if not machine.is_remote and not has_devices(chip):
        return Check("gpus", "none", [no_device(chip)])
    return Check.unexamined("gpus", "Cairn examines only Ascend devices", "Use nvidia-smi, or --deep.", machine.where)


def _inputs(recipe: Recipe, options: DoctorOptions) -> Iterator[Check]:
    files = dict.fromkeys(file for split in recipe.data for file in data_files(recipe, split))
    yield Check("weights", ", ".join(dict.fromkeys(recipe.all_models.values())), weight_findings(recipe, options.root))
    yield Check("data", ", ".join(files), data_findings(recipe, options.root))
