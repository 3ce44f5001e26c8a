"""Asks uv for one consistent set of versions, for any Python and architecture."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cairn.findings import CairnError, MachineError, error
from cairn.images import settings
from cairn.images.index import GLIBC_MINOR

_LINE = re.compile(r"^([\w.-]+)==(\S+)(?:\s+# via (.*))?", re.MULTILINE)
_SIGNS_OF_NO_NETWORK = ("Failed to fetch", "error sending request", "Request failed")


@dataclass(frozen=True)
class Resolution:
    versions: Mapping[str, str]
    needs: Mapping[str, Sequence[str]]

    def closure(self, roots: Iterable[str], follow: Callable[[str, str], bool]) -> set[str]:
        """Return the roots and all that they need, along the edges (from, to) that `follow` accepts."""
        found: set[str] = set()
        waiting = [root for root in roots if root in self.versions]
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += [needed for needed in self.needs[name] if follow(name, needed)]
        return found


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def resolve(
    requirements: Iterable[str],
    *,
    python: str,
    arch: str,
    pins: Mapping[str, str],
    overrides: Mapping[str, str],
    preferred: Mapping[str, str],
    excluded: Iterable[str],
    sdists: Iterable[str],
    subject: str,
) -> Resolution:
    def exactly(versions: Mapping[str, str]) -> list[str]:
        return [f"{name}=={version}" for name, version in versions.items()]

    files = {
        "--constraints": exactly(pins),
        "--overrides": exactly(overrides),
        "--excludes": excluded,
        "--output-file": exactly(preferred),  # uv keeps the versions that it finds in its output
    }
    command = [settings.uv_program(), "pip", "compile", "-", "--no-config", "--no-header", "--no-progress"]
    command += ["--annotation-style", "line", "--python", sys.executable, "--python-version", python]
    command += ["--python-platform", f"{arch}-manylinux_2_{GLIBC_MINOR}", "--only-binary", ":all:"]
    command += [f"--no-binary={name}" for name in sdists]
    # A second index, or any other setting of uv's, would make the lock depend on this machine.
    environment = {
        k: v for k, v in settings.tool_environment().items() if not k.startswith("UV_") or k == "UV_CACHE_DIR"
    }
    environment["UV_DEFAULT_INDEX"] = settings.index_url()
    with tempfile.TemporaryDirectory() as folder:
        for flag, lines in files.items():
            Path(folder, f"{flag[2:]}.txt").write_text(os.linesep.join(lines))
            command += [flag, f"{flag[2:]}.txt"]
        answer = subprocess.run(
            command,
            input="\n".join(requirements),
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
    if answer.returncode:
        raise _failure(subject, settings.redact(answer.stderr))
    rows = _LINE.findall(answer.stdout)
    needs: dict[str, list[str]] = {name: [] for name, _, _ in rows}
    for name, _, parents in rows:
        for parent in parents.split(", "):
            needs.get(parent, []).append(name)
    return Resolution({name: version for name, version, _ in rows}, needs)


def _failure(subject: str, output: str) -> CairnError:
    evidence = [line for line in output.splitlines() if line.strip() and not line.startswith("warning")][-20:]
    if any(sign in output for sign in _SIGNS_OF_NO_NETWORK):
        fix = "Check the network, CAIRN_INDEX_URL and CAIRN_CA_BUNDLE."
        return MachineError(error("download", "The package index cannot be reached.", fix=fix, evidence=evidence))
    fix = "Change a version in stacks.yaml, or add an override there with its reason."
    return CairnError(error("unresolvable", f"The packages of {subject} do not resolve.", fix=fix, evidence=evidence))
