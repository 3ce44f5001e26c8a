"""The test that uses the devices: in the image, with the devices, mounts and ports that a run would get."""

from __future__ import annotations

import json
import re
import secrets
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cairn.docker_client import inspect_image
from cairn.doctor.results import NOT_EXAMINED, Check, DoctorOptions, Host
from cairn.files import locked
from cairn.findings import CairnError, Finding, counted, error, warning
from cairn.host.allocation import choose_ports, in_whole_cards
from cairn.host.machine import probe_seconds
from cairn.host.reservation import reserve
from cairn.paths import SUPERVISOR_LOCK
from cairn.plan import LaunchTarget, Node, Plan, ResolvedRun, resolve
from cairn.plan.making import launch_settings
from cairn.recipe import Recipe
from cairn.runtimes.base import Handle, Job, Runtime
from cairn.stack import find_chip
from cairn.terminal import working

NAME = "matmul and all-reduce"
_SCRIPT = Path(__file__).parent / "scripts" / "device_test.py"
# The script starts copies of itself, so it needs a file; one made by the command itself needs no shared storage.
_START = (
    "import os, runpy, sys, tempfile\n"
    "with tempfile.TemporaryDirectory() as folder:\n"
    "    path = os.path.join(folder, 'device_test.py')\n"
    "    with open(path, 'w') as file: file.write(sys.argv.pop(1))\n"
    "    runpy.run_path(path, run_name='__main__')\n"
)
_PROBES_LONG = 10  # loading torch-npu and linking the chips takes a minute or two


def deep_check(options: DoctorOptions, hosts: Sequence[Host]) -> Check:
    first = hosts[0]
    assert first.stack
    has_image = all(h.client and h.image and inspect_image(h.client, h.image) for h in hosts)
    if options.runtime.in_container and not has_image:
        fix = f"Run `cairn build {first.stack.flags} --chip {first.stack.chip}`, or name one with --image."
        if not options.accelerator.has_images:
            fix = "Cairn builds no image for this chip: name yours with --image."
        return Check(NAME, "no image", [error("no-image", "--deep needs the image on every host.", fix=fix)])
    recipe = replace(options.recipe, nodes=len(hosts)) if options.recipe else _bare_recipe(options, hosts)
    try:
        run = resolve(recipe, options.root, options.flags)
        with tempfile.TemporaryDirectory(prefix="cairn-doctor-") as name, locked(Path(name, SUPERVISOR_LOCK)):
            plan = _plan(run, reserve(run.allocation, Path(name)), Path(name))
            with working(f"Testing {counted(recipe.devices * recipe.nodes, 'device')}"):
                finished, log = _run(plan, run.runtime, Path(name))
    except CairnError as problem:
        return Check(NAME, "could not start", problem.findings)
    return judge(log, recipe.devices * recipe.nodes, finished)


def _bare_recipe(options: DoctorOptions, hosts: Sequence[Host]) -> Recipe:
    stack = hosts[0].stack
    assert stack
    chip = find_chip(stack.chip) if options.accelerator.has_images else options.accelerator
    devices = len(options.flags.device_ids) or max(1, min(len(in_whole_cards(host.free, chip)) for host in hosts))
    hardware = (chip.name, len(hosts), devices)
    return Recipe("doctor", "doctor", stack.trainer, stack.cann, *hardware, "", {}, stack.trainer_version)


def _plan(run: ResolvedRun, nodes: tuple[Node, ...], scratch: Path) -> Plan:
    """Plan the test with a run's image, devices and network. It needs no mounts, and so no shared storage."""
    recipe, settings = run.recipe, launch_settings(run, LaunchTarget(nodes))
    home, ports = run.runtime.path(scratch, "/tmp"), choose_ports(nodes[0].device_ids or [0])
    port = nodes[0].env.get("CAIRN_RAY_PORT") or str(ports and ports.ray)
    sizes = (recipe.accelerator.torch_device, str(recipe.devices), str(len(nodes)))
    return Plan(
        image=run.image,
        argv=(),
        launcher=("python", "-c", _START, _SCRIPT.read_text(), *sizes),
        env={"HOME": home, "USER": "cairn", "MASTER_ADDR": nodes[0].address or "127.0.0.1", "MASTER_PORT": port},
        mounts=(),
        nodes=tuple(replace(n, env={**n.env, **recipe.env, "CAIRN_NODE_RANK": str(r)}) for r, n in enumerate(nodes)),
        workdir=home,
        network=settings.network,
        shm_bytes=settings.shm_bytes,
        privileged=run.options.privileged,
    )


def _run(plan: Plan, runtime: Runtime, scratch: Path) -> tuple[bool, str]:
    logs = [scratch / f"{rank}.log" for rank in range(len(plan.nodes))]
    for log in logs:
        log.touch()
    handle = Handle(secrets.token_hex(6), scratch.name, scratch, [n.engine for n in plan.nodes], logs, [0] * len(logs))
    job = runtime.job(handle)
    deadline = time.monotonic() + _PROBES_LONG * probe_seconds()
    try:
        job.start(plan, {})
        job.follow()
        while not (finished := _is_over(job)) and time.monotonic() < deadline:
            time.sleep(0.2)
    finally:
        job.close()
    return finished, "\n".join(log.read_text(errors="replace") for log in logs)


def _is_over(job: Job) -> bool:
    exits = job.exits()
    return all(exits) or any(ended and ended.code != 0 for ended in exits)


def _results(log: str) -> dict[int, Any]:
    found = {}
    for text in re.findall(r"^cairn-device-test (\{.*\})\r?$", log, re.MULTILINE):
        try:
            result = json.loads(text)
        except ValueError:  # another process wrote into the line
            continue
        found[result["rank"]] = result
    return found


def judge(log: str, world: int, finished: bool = True) -> Check:
    results, total = _results(log), world * (world + 1) / 2
    if len(results) < world:
        how = "failed" if finished else f"did not end within {_PROBES_LONG * probe_seconds()} s"
        lines = [line[:300] for line in dict.fromkeys(log.splitlines()) if line.strip()][-12:]
        message = f"The device test {how}: {len(results)} of {world} devices answered."
        fix = "Give these lines to `cairn explain -`. If it passes as root with --privileged, run that way too."
        return Check(NAME, how, [error("device-test", message, fix=fix, evidence=lines)])
    findings: list[Finding] = []
    wrong = [f"rank {n}: the product is off by {r['matmul_error']}" for n, r in results.items() if r["matmul_error"]]
    wrong += [f"rank {n}: the sum is {r['sums']}, not {total}" for n, r in results.items() if r["sums"] != [total]]
    if wrong:
        fix = "Check the health of that device, and the driver's version."
        findings.append(error("device-test", "A device computes wrong results.", fix=fix, evidence=wrong))
    versions = ", ".join(f"{name} {version}" for name, version in results[0]["versions"].items())
    if "+mock" in versions:
        message = "The test ran on Cairn's mock device, and says nothing of this host's NPUs."
        findings.append(warning(NOT_EXAMINED, message, fix="Use the real image."))
    return Check(NAME, f"{'wrong' if wrong else 'exact'} on {world} devices, with {versions}", findings)
