from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cairn.checks.context import Phase
from cairn.findings import Finding, has_errors, warning
from cairn.host.machine import ProbeResult
from cairn.host.npu_smi import parse_fields
from cairn.host.probe import HostInfo
from cairn.plan import ResolvedRun
from cairn.recipe import Recipe
from cairn.run_options import RunOptions
from cairn.runtimes.base import Runtime
from cairn.runtimes.choice import runtime_for
from cairn.stack import Chip, Stack, find_chip

if TYPE_CHECKING:
    from docker import DockerClient

NOT_EXAMINED = "not-examined"


@dataclass(frozen=True)
class DoctorOptions:
    root: Path
    flags: RunOptions = field(default_factory=RunOptions)
    run: ResolvedRun | None = None  # of --recipe
    cann: str | None = None  # these three apply where there is no recipe
    trainer_version: str | None = None
    chip: str | None = None
    deep: bool = False

    @property
    def recipe(self) -> Recipe | None:
        return self.run.recipe if self.run else None

    @property
    def runtime(self) -> Runtime:
        return runtime_for(self.flags.runtime)

    @property
    def accelerator(self) -> Chip:
        return self.recipe.accelerator if self.recipe else find_chip(self.chip)


@dataclass(frozen=True)
class Check:
    name: str
    summary: str = ""
    findings: Sequence[Finding] = ()
    details: Sequence[str] = ()  # may name other people's containers and processes, so no report holds them
    host: str = ""
    is_blocked: bool = False

    @classmethod
    def unexamined(cls, name: str, reason: str, fix: str, where: str = "", evidence: Sequence[str] = ()) -> Check:
        return cls(name, reason, [warning(NOT_EXAMINED, f"Not examined: {name}; {reason}.", where, fix, evidence)])

    @classmethod
    def blocked(cls, name: str, reason: str) -> Check:
        # By a problem that another check reports.
        return cls(name, reason, is_blocked=True)

    @property
    def status(self) -> str:
        if has_errors(self.findings):
            return "error"
        if any(finding.code != NOT_EXAMINED for finding in self.findings):
            return "warning"
        return NOT_EXAMINED if self.findings or self.is_blocked else "ok"

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "host": self.host, "status": self.status, "summary": self.summary}


@dataclass
class Host:
    options: DoctorOptions
    host_info: HostInfo
    stack: Stack | None  # None if nothing names one
    image: str | None
    phases: Sequence[Phase] = ()  # the recipe's estimated memory
    client: DockerClient | None = None
    info: Mapping[str, Any] = field(default_factory=dict)  # what Docker says of itself
    results: dict[str, ProbeResult] = field(default_factory=dict)  # of probes beyond those of `host_info`
    free: Sequence[int] = ()
    chosen: Sequence[int] = ()  # the devices that a run would take now

    @property
    def where(self) -> str:
        return self.host_info.machine.where

    @property
    def board(self) -> dict[str, str]:
        return parse_fields(self.results["board"].value, ":") if "board" in self.results else {}


@dataclass(frozen=True)
class DoctorReport:
    options: DoctorOptions
    hosts: Sequence[Host]
    checks: Sequence[Check]

    @property
    def findings(self) -> list[Finding]:
        return list(dict.fromkeys(finding for check in self.checks for finding in check.findings))
