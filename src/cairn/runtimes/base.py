"""What every runtime offers."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cairn.plan import Plan

GRACE_SECONDS = 8


@dataclass(frozen=True)
class Handle:
    """Enough to find a job again. It is recorded before anything starts, so that a killed Cairn loses nothing."""

    token: str  # marks every container and process of the job
    run_id: str
    scratch: Path
    engines: Sequence[str | None]  # by node
    logs: Sequence[Path]  # by node
    offsets: Sequence[int]  # where this job's output begins in each log
    secrets: Sequence[str] = ()  # names of the variables whose values no log may show


@dataclass(frozen=True)
class Exit:
    """How a node ended."""

    code: int | None  # None if it vanished without one
    out_of_memory: bool = False
    ended: str = ""  # ISO time, where the runtime knows it


class Job(Protocol):
    """The containers or processes of one attempt."""

    def start(self, plan: Plan, secrets: Mapping[str, str]) -> None:
        """Start every node. They outlive this process."""

    def follow(self) -> None:
        """Keep the log files up to date from now on."""

    def exits(self) -> list[Exit | None]:
        """By node; None while it runs. Raises OSError if a log cannot be written."""

    def close(self) -> None:
        """Stop what still runs, complete the logs and leave nothing behind."""


def node_environment(plan: Plan, rank: int, inherited: Mapping[str, str]) -> dict[str, str]:
    """What the plan sets on a node, on top of what the image or the machine has."""
    env = {**plan.env, **plan.nodes[rank].env}
    if plan.python_path:
        rest = env.get("PYTHONPATH") or inherited.get("PYTHONPATH")
        env["PYTHONPATH"] = os.pathsep.join([*plan.python_path, *filter(None, [rest])])
    return env
