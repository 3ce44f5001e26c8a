"""The devices of one host: driver, firmware, chip, health, who holds them, and their ports."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from cairn.doctor.results import Check, Host
from cairn.findings import CairnError, error, warning
from cairn.host.nodes import HCCL_PORT_VARIABLES, device_names
from cairn.host.occupancy import Occupancy, format_ids, is_working
from cairn.host.probe import HostInfo
from cairn.host.readiness import INSTALL_DRIVER, chip_findings, driver_findings, node_findings
from cairn.host.request import free_ports
from cairn.stack import all_stacks
from cairn.versions import version_order

_AFTER_NODES = ("driver", "firmware", "chip", "health", "free devices", "ports")
_HCCL_DEFAULT_PORTS = 16


def board_probe(host_info: HostInfo) -> dict[str, str]:
    chip = next(iter(host_info.chips.values()), None)
    return {"board": f"tool npu-smi info -t board -i {chip.card}"} if chip else {}


def device_checks(host: Host) -> Iterator[Check]:
    yield _nodes(host)
    if not host.host_info.ids:
        yield from (Check.blocked(name, "no device") for name in _AFTER_NODES)
        return
    yield from (check(host) for check in (_driver, _firmware, _chip, _health, _free, _ports))


def _nodes(host: Host) -> Check:
    host_info = host.host_info
    if findings := node_findings(host_info, host.options.accelerator):
        return Check("device nodes", "some are missing" if host_info.ids else "none", findings)
    if closed := [name for name in device_names(host_info.ids) if host_info.nodes[name].mode & 0o060 != 0o060]:
        message = f"The group of /dev/{closed[0]} may not open it, and a run's container is not root unless you are."
        findings = [warning("device-mode", message, host.where, "Give the nodes mode 0660, as the driver does.")]
    return Check("device nodes", f"davinci {format_ids(host_info.ids)} and the three management nodes", findings)


def _driver(host: Host) -> Check:
    version = host.host_info.driver or host.board.get("software version", "")
    if findings := driver_findings(host.host_info):
        return Check("driver", "files are missing", findings)
    if not version:
        return Check.unexamined("driver", "its version.info cannot be read", INSTALL_DRIVER, host.where)
    named = {stack.cann: stack.driver for stack in ([host.stack] if host.stack else all_stacks()) if stack.driver}
    if not named:
        fix = "Huawei's release notes for that CANN name the drivers."
        return Check.unexamined("driver", f"{version}, but no project names a driver for this CANN", fix, host.where)
    newer = {cann: needed for cann, needed in named.items() if version_order(version) < version_order(needed)}
    if suited := [cann for cann in named if cann not in newer]:
        rest = f"; older than named for {', '.join(newer)}" if newer else ""
        return Check("driver", f"{version}, enough for CANN {', '.join(suited)}{rest}")
    cann, needed = min(newer.items(), key=lambda entry: version_order(entry[1]))
    message = f"Driver {version} is older than {needed}, which upstream projects list for CANN {cann}. It may work."
    fix = "Upgrade the driver and firmware, or choose an older stack with --cann (`cairn stacks`)."
    return Check("driver", version, [warning("old-driver", message, host.where, fix)])


def _firmware(host: Host) -> Check:
    # No project names a firmware for a CANN; the driver says which it accepts.
    board = host.board
    # The board tells what runs now, which after an upgrade with no reboot is not what is installed.
    running = board.get("firmware version", "")
    version = running if running[:1].isdigit() else host.host_info.firmware
    verdict = board.get("compatibility", "NA").upper()
    bounds = re.fullmatch(r"\[(.+),(.+)\]", host.host_info.driver_fields.get("compatible_version_fw", ""))
    if not version or (verdict == "NA" and not bounds):
        reason = f"{version}, but the driver names no range" if version else "neither npu-smi nor a file names it"
        return Check.unexamined("firmware", reason, "Run as root, who may read the firmware's files.", host.where)
    fix = "Install the firmware that came with this driver, and reboot."
    if verdict not in ("OK", "NA"):
        message = f"npu-smi says that firmware {version} and the driver do not match (Compatibility: {verdict})."
        return Check("firmware", version, [error("firmware-mismatch", message, host.where, fix)])
    if verdict == "NA" and bounds:
        low, high, have = (version_order(".".join(text.split(".")[:3])) for text in (*bounds.groups(), version))
        if not low <= have <= high:
            message = f"The firmware is {version}; the driver accepts {bounds[1]} to {bounds[2]}."
            return Check("firmware", version, [warning("firmware-mismatch", message, host.where, fix)])
    return Check("firmware", f"{version}, which the driver accepts")


def _chip(host: Host) -> Check:
    options, chips = host.options, host.host_info.chips.values()
    findings = chip_findings(host.host_info, options.recipe.chip if options.recipe else options.chip)
    if not chips:
        return Check("chip", f"npu-smi {host.host_info.results['npu-smi info'].failure}", findings, is_blocked=True)
    kinds = Counter((chip.name, (chip.family or "no image").upper(), chip.total_mib // 1024) for chip in chips)
    return Check("chip", ", ".join(f"{n} x {k[0]} ({k[1]}, {k[2]} GiB)" for k, n in kinds.items()), findings)


def _health(host: Host) -> Check:
    chips = host.host_info.chips
    if not chips:
        return Check.blocked("health", "npu-smi did not tell")
    findings = []
    for number in host.host_info.ids:
        chip = chips.get(number)
        if chip is None or chip.health.lower() != "ok":
            state = f"has health {chip.health}" if chip else "is not listed by npu-smi"
            use = "only if no healthy device is free" if chip and is_working(chip) else "never"
            fix = (
                f"`npu-smi info -t health -i {chip.card} -c {chip.index}` names the problem." if chip else "See dmesg."
            )
            findings.append(warning("device-health", f"Device {number} {state}; runs use it {use}.", host.where, fix))
    return Check("health", f"{len(host.host_info.ids) - len(findings)} of {len(host.host_info.ids)} are OK", findings)


def _free(host: Host) -> Check:
    host_info, options = host.host_info, host.options
    try:
        occupancy = Occupancy.of(host_info, host.client)
    except CairnError as problem:
        return Check("free devices", "cannot tell", problem.findings)
    host.free = [number for number in host_info.ids if number not in occupancy.holders]
    summary = f"{format_ids(host.free) or 'none'} ({len(host.free)} of {len(host_info.ids)})"
    if options.run:
        try:
            host.chosen = options.run.allocation.choose(host_info, occupancy)
            summary += f"; a run would take {format_ids(host.chosen)}"
        except CairnError as problem:
            return Check("free devices", summary, problem.findings)
    elif not host.free:
        message, fix = "No device is free.", "Wait, or stop what holds them."
        return Check("free devices", summary, [error("device-busy", message, host.where, fix, occupancy.describe())])
    seen = {"processes": host_info.chips, "containers": host.client or not options.runtime.in_container}
    if unseen := [what for what, is_seen in seen.items() if not is_seen]:
        summary += f"; {' and '.join(unseen)} could not be seen"
    return Check("free devices", summary, details=occupancy.describe(), is_blocked=bool(unseen))


def _own_ports(host: Host) -> tuple[str, list[range]] | None:
    # The variable by which the recipe chooses HCCL's ports itself, and those ports.
    env = host.options.recipe.env if host.options.recipe else {}
    if (name := next((name for name in HCCL_PORT_VARIABLES if name in env), None)) is None:
        return None
    width = _HCCL_DEFAULT_PORTS if name == "HCCL_IF_BASE_PORT" else 1
    spans = re.findall(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", env[name])
    return name, [range(int(low), int(high) + 1 if high else int(low) + width) for low, high in spans]


def _ports(host: Host) -> Check:
    host_info = host.host_info
    if not host_info.results["listeners"].ok:
        return Check.unexamined("ports", "/proc/net/tcp cannot be read", "Mount /proc.", host.where)
    if (own := _own_ports(host)) and (recipe := host.options.recipe):
        name, spans = own
        busy = sorted(port for port in host_info.listening if any(port in span for span in spans))
        # A single container has a network of its own.
        if busy and (recipe.nodes > 1 or not host.options.runtime.in_container):
            message = f"Port {format_ids(busy)} of {name} is in use on {host.where or 'this host'}."
            fix = f"Remove {name} from the recipe: Cairn then gives each run ports of its own."
            return Check("ports", "in use", [error("ports-busy", message, recipe.where(f"env.{name}"), fix)])
        return Check("ports", f"the recipe's own: {name}={recipe.env[name]}")
    try:
        ports = free_ports(host_info, host.chosen or host.free or host_info.ids)
    except CairnError as problem:
        return Check("ports", "in use", problem.findings)
    return Check("ports", f"{ports.all[0]}-{ports.all[-1]} are free for HCCL and Ray")
