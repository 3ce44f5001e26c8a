"""The list of devices that runs have claimed on a host, shared by all its users.

A claim covers the time between choosing devices and starting the container, and the whole of a local run. It needs no
release: it counts only while its run lives. The list changes by compare-and-swap, so no lock is held across ssh.
It is also the queue: a run that waits has a claim with no devices, and comes before all that stand below it.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import socket
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from cairn.files.locks import try_lock
from cairn.findings import MachineError, error
from cairn.host.machine import Machine
from cairn.paths import SUPERVISOR_LOCK

# The supervisor's lock cannot be seen from another machine, so there a claim is trusted for this long.
FOREIGN_CLAIM_SECONDS = 300
# A waiting run keeps its place by renewing it, so that one that is suspended or cut off does not block the rest.
PLACE_SECONDS = 120
# Not /run/lock, where only root may write on openEuler. The name carries the format's version.
_FOLDER = '"$R/tmp/cairn-claims-1"'
WAITING = ".waiting"  # in the folder of a run that has queued: locked while it does, and names its machine
_CHANGED = 75


@dataclass(frozen=True)
class Claim:
    owner: str  # the run's folder
    controller: str  # the machine on which its supervisor runs
    lock_inode: int
    made: int  # by the host's clock
    devices: Sequence[int]
    awaited: Sequence[int] = ()  # the devices among which a waiting run will choose

    @classmethod
    def new(cls, owner: Path, devices: Sequence[int], now: int, awaited: Sequence[int] = ()) -> Claim:
        inode = lock.stat().st_ino if (lock := owner / SUPERVISOR_LOCK).exists() else 0
        return cls(str(owner.absolute()), _controller(), inode, now, devices, awaited)

    @property
    def run(self) -> str:
        return Path(self.owner).name

    def is_of(self, owner: Path | None) -> bool:
        return owner is not None and (self.owner, self.controller) == (str(owner.absolute()), _controller())

    def is_supervised(self, now: int) -> bool:
        if self.awaited and abs(now - self.made) >= PLACE_SECONDS:
            return False
        if self.controller != _controller():
            return abs(now - self.made) < FOREIGN_CLAIM_SECONDS
        try:
            descriptor = os.open(Path(self.owner, SUPERVISOR_LOCK), os.O_RDONLY | os.O_NONBLOCK)
        except PermissionError:  # another user's folder
            return bool(re.search(rf"FLOCK .*:{self.lock_inode} ", Path("/proc/locks").read_text()))
        except (OSError, ValueError):
            return False
        try:
            return not try_lock(descriptor, shared=True)
        finally:
            os.close(descriptor)


def _controller() -> str:
    # Many servers are all named localhost.localdomain.
    boot = Path("/proc/sys/kernel/random/boot_id")
    return f"{socket.gethostname()} {boot.read_text().strip() if boot.exists() else ''}"


@dataclass(frozen=True)
class Ledger:
    machine: Machine
    checksum: str
    claims: Sequence[Claim]
    now: int

    @classmethod
    def read(cls, machine: Machine) -> Ledger:
        snippet = f'date +%s; list=$(cat {_FOLDER}/list 2>/dev/null); printf %s "$list" | cksum; printf %s "$list"'
        result = machine.run_probes({"claims": snippet})["claims"]
        now, checksum, *lines = [*result.value.split("\n"), ""]
        if not now.isdigit():
            raise _unusable(machine, result.last_lines)
        return cls(machine, checksum, [claim for line in lines if (claim := _parse(line))], int(now))

    def replace(self, claims: Sequence[Claim]) -> bool:
        """Write the list, unless somebody has changed it since it was read."""
        text = "\n".join(json.dumps(asdict(claim)) for claim in claims)
        # Not sticky, so that any user can replace the list.
        snippet = f"""
            umask 0; mkdir -p "$R/tmp"; mkdir {_FOLDER} 2>/dev/null
            [ ! -L {_FOLDER} ] && cd {_FOLDER} && exec 9<. && flock -w "$LIMIT" 9 || exit
            [ "$(printf %s "$(cat list 2>/dev/null)" | cksum)" = {shlex.quote(self.checksum)} ] || exit {_CHANGED}
            rm -f new; set -C; printf %s {shlex.quote(text)} > new && mv -fT new list
        """
        result = self.machine.run_probes({"swap": snippet})["swap"]
        if result.status not in (0, _CHANGED):
            raise _unusable(self.machine, result.last_lines)
        return result.ok


def _parse(line: str) -> Claim | None:
    # A damaged line claims nothing.
    try:
        data = json.loads(line)
        claim = Claim(**{field.name: data[field.name] for field in fields(Claim) if field.name in data})
        numbers = (claim.lock_inode, claim.made, *claim.devices, *claim.awaited)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return claim if isinstance(claim.owner, str) and all(type(number) is int for number in numbers) else None


def _unusable(machine: Machine, evidence: list[str]) -> MachineError:
    fix = "The host needs flock (util-linux), space in /tmp, and /tmp/cairn-claims-1 writable by all."
    return MachineError(error("no-claims", "Devices cannot be reserved on this host.", machine.where, fix, evidence))
