"""Writes the doctor's evidence without the names of people, machines or networks."""

from __future__ import annotations

import getpass
import os
import platform
import re
import socket
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cairn import __version__
from cairn.doctor.results import DoctorReport, Host
from cairn.paths import expand_home

_VERSION = 1
_BOARD_FIELDS = ("product name", "software version", "firmware version", "compatibility", "board id", "chip count")
_DOCKER_FIELDS = (
    "ServerVersion",
    "BuildahVersion",
    "OperatingSystem",
    "KernelVersion",
    "Architecture",
    "Driver",
    "CgroupVersion",
)
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|KEY|CREDENTIAL|PROXY", re.IGNORECASE)
_PRIVATE = {
    "<address>": r"(?<![\w.])(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?!\w|\.[0-9])",
    "<long address>": r"(?<![\w:])(?:(?:[0-9a-f]{1,4}::?){3,}|[0-9a-f:]{4,30}::)[0-9a-f]{1,4}\b",  # IPv6, MAC
    "held by <someone>": r"held by .*",
    "/home/<user>": r"/home/[^/\s]+",
}


def redacted_report(doctor_report: DoctorReport) -> dict[str, Any]:
    options, names = doctor_report.options, _private_names(doctor_report)
    stack = next((host.stack for host in doctor_report.hosts), None)
    shareable = {
        "checks": [check.to_json() for check in doctor_report.checks],
        "findings": [finding.to_json() for finding in doctor_report.findings],
        "recipe": options.recipe and options.recipe.name,
    }
    return {
        "version": _VERSION,
        "cairn": __version__,
        "python": platform.python_version(),
        "date": datetime.now(timezone.utc).date().isoformat(),
        "stack": stack and {"id": stack.id, "chip": stack.chip, "arch": stack.arch},
        "runtime": options.runtime.name,
        "privileged": options.flags.privileged,
        # What was read under another root came from stand-ins, and is no evidence of hardware.
        "stand_in_host": any(host.host_info.results["root"].value for host in doctor_report.hosts),
        **_redact(shareable, names),
        "hosts": [_evidence(host, names) for host in doctor_report.hosts],
    }


def _evidence(host: Host, names: Mapping[str, str]) -> dict[str, Any]:
    # Chosen fields only: the board also tells its serial number, and the process table people's programs.
    host_info = host.host_info
    table = re.split(r"(?im)^.*process id", host_info.results["npu-smi info"].text)[0]
    board = host.board
    return {
        "host": _redact(host.where, names),
        "engine": {name: host.info[name] for name in _DOCKER_FIELDS if name in host.info},
        "device_nodes": {name: f"{node.mode:04o}" for name, node in host_info.nodes.items()},
        "driver": host_info.driver_fields,
        "board": {name: board[name] for name in _BOARD_FIELDS if name in board},
        "npu_smi_info": _redact(table.splitlines(), names),
    }


def _private_names(doctor_report: DoctorReport) -> dict[str, str]:
    options = doctor_report.options
    names = {socket.gethostname(): "<host>", str(expand_home("~")): "<home>", str(Path.cwd()): "<folder>"}
    names |= dict.fromkeys(_user_name(), "<user>")
    for rank, docker_host in enumerate(options.flags.docker_hosts):
        names[docker_host or ""] = f"<node {rank}>"
    for rank, host in enumerate(doctor_report.hosts):
        url = urlsplit(host.host_info.machine.endpoint or "")
        own = (host.where, url.hostname, host.info.get("Name"))
        names |= {name: names.get(host.where, f"<node {rank}>") for name in own if name and host.where}
        names |= {url.username or "": "<user>", host.host_info.results["root"].value: "<root>"}
    for docker_host in options.flags.docker_hosts:  # those that could not be reached, too
        if docker_host and (found := re.fullmatch(r"ssh://(?:(.*)@)?([^:/]*).*", docker_host)):
            names |= {found[1] or "": "<user>", found[2]: names[docker_host]}
    names |= {str(options.root): "<data>", (options.flags.image or "").rpartition("/")[0]: "<registry>"}
    secrets = {**os.environ, **(options.recipe.env if options.recipe else {})}
    names |= {value: "<secret>" for name, value in secrets.items() if _SECRET_NAME.search(name) and len(value) > 5}
    return {name: label for name, label in names.items() if name not in ("", "/", "root", "localhost")}


def _user_name() -> list[str]:
    try:
        return [getpass.getuser()]
    except (KeyError, OSError):  # a user id with no name
        return []


def _redact(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, Mapping):
        return {key: _redact(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_redact(item, names) for item in value]
    if not isinstance(value, str):
        return value
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    value = re.sub(rf"(?<![A-Za-z0-9])(?:{longest_first})(?![A-Za-z0-9])", lambda match: names[match[0]], value)
    for label, pattern in _PRIVATE.items():
        value = re.sub(pattern, label, value)
    return value
