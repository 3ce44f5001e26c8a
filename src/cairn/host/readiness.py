"""What stops any run on a host. `run` refuses for the errors, and `doctor` reports them all."""

from __future__ import annotations

import os
import re
from pathlib import Path

from cairn.engine import endpoint_of
from cairn.findings import Finding, InputError, error, warning
from cairn.host.survey import DRIVER_LIBRARIES, MANAGEMENT_DEVICES, NPU_SMI, Survey

INSTALL_DRIVER = "Install Ascend's driver and firmware (HDK) on the host, and reboot."


def has_devices(chip: str) -> bool:
    """Whether the default engine's host may have devices of this kind. Runs no tool."""
    folder = Path(os.environ.get("CAIRN_HOST_ROOT") or "/", "dev")
    # WSL has one node for all its GPUs.
    patterns = ("nvidia[0-9]*", "dxg") if chip == "cuda" else ("davinci[0-9]*",)
    if any(any(folder.glob(pattern)) for pattern in patterns):
        return True
    try:
        return str(endpoint_of()).startswith("ssh://")
    except InputError:  # a current context that no longer exists
        return False


def no_device(chip: str, where: str = "") -> Finding:
    kind, node = ("NVIDIA GPU", "nvidia0") if chip == "cuda" else ("Ascend NPU", "davinci0")
    fix = "`cairn run RECIPE --mock` runs the recipe on the CPU. If the host has devices, install their driver."
    return error("no-device", f"This host has no {kind}: there is no /dev/{node} or any like it.", where, fix)


def node_findings(survey: Survey, chip: str) -> list[Finding]:
    where = survey.machine.where
    if not survey.ids:
        return [no_device(chip, where)]
    if missing := [f"/dev/{name}" for name in MANAGEMENT_DEVICES if name not in survey.nodes]:
        return [error("driver-missing", f"The driver has not made {', '.join(missing)}.", where, INSTALL_DRIVER)]
    return []


def driver_findings(survey: Survey) -> list[Finding]:
    needs = {DRIVER_LIBRARIES: "libascend_hal.so is never in an image", NPU_SMI: "the trainer calls it"}
    return [
        error("driver-missing", f"The host lacks {target}; {reason}.", survey.machine.where, INSTALL_DRIVER)
        for target, reason in needs.items()
        if target not in survey.files
    ]


def chip_findings(survey: Survey, wanted: str | None) -> list[Finding]:
    where = survey.machine.where
    if not survey.chips:
        return [_silent_tool(survey)] if NPU_SMI in survey.files else []
    name = next(iter(survey.chips.values())).name
    if survey.family is None:
        message = f"This host's chip is {name}; the images are for A2 (910B1 to 910B4) and A3."
        return [error("wrong-chip", message, where, "Use an A2 or A3 host, or --mock.")]
    if wanted and wanted != survey.family:
        message = f"This host has {survey.family.upper()} chips ({name}), but the recipe is for {wanted.upper()}."
        return [error("wrong-chip", message, where, f"Add --chip {survey.family}: images are compiled for one chip.")]
    return []


def _silent_tool(survey: Survey) -> Finding:
    answer, where = survey.answers["npu-smi info"], survey.machine.where
    message = f"Chip, health and processes were not examined: `npu-smi info` {answer.failure}."
    if answer.ok:
        return warning("not-examined", message, where, "Report this with `cairn doctor --report`.", answer.last_lines)
    if not survey.answers["device access"].ok:  # a container, which is given the group, may still work
        fix = "Join the group that owns /dev/davinci_manager (usually HwHiAiUser), and log in again."
        return warning("not-examined", message, where, fix, answer.last_lines)
    if re.search(r"-80(05|20)\b", answer.text):
        message = "npu-smi cannot open the devices: another container holds them, or the driver is unusable."
        fix = "Stop the container that holds them. If there is none, reinstall the driver."
        return error("device-busy", message, where, fix, answer.last_lines)
    fix = "Look for driver errors in dmesg. CAIRN_PROBE_SECONDS gives a slow host more time."
    return error("driver-broken", message, where, fix, answer.last_lines)
