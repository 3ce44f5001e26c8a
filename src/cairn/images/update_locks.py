from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from cairn import terminal
from cairn.files import rewrite
from cairn.findings import InputError, did_you_mean, error
from cairn.images import store
from cairn.images.layers import plan_build
from cairn.images.lock import Lock, Package, load_lock
from cairn.images.make_lock import every_package, make_lock
from cairn.stack import Stack, all_stacks
from cairn.stack.stack import lock_path


@dataclass(frozen=True)
class LockUpdate:
    stack: Stack
    path: Path
    created: bool
    packages: int
    changes: list[str]
    open_pins: list[str]


@store.in_use()
def update_locks(stacks: Sequence[Stack], *, upgrade_all: bool, upgrade: Collection[str]) -> list[LockUpdate]:
    others = [stack for arch in stacks[0].matrix["archs"] for stack in all_stacks(stacks[0].chip, arch)]
    locks = {stack: load_lock(stack) for stack in others if lock_path(stack).exists()}
    names = _known_names(upgrade, [locks[stack] for stack in stacks if stack in locks])
    fresh, results = dict[Stack, Lock](), []
    for stack in stacks:
        near = fresh if upgrade_all else locks | fresh
        by_nearness = sorted(
            near, key=lambda other: (other.id != stack.id, other.trainer != stack.trainer, other.cann != stack.cann)
        )
        old, path = locks.get(stack), lock_path(stack)
        with terminal.working(f"Resolving {stack.id} for {stack.arch}"):
            new = make_lock(stack, old, [near[other] for other in by_nearness], None if upgrade_all else names)
        fresh[stack] = new
        if not old or new.text() != old.text():
            path.parent.mkdir(parents=True, exist_ok=True)
            rewrite(path, new.text())
        open_pins = [pin.key for pin in plan_build(stack, mock=False).open_pins]
        results.append(LockUpdate(stack, path, not old, len(new.packages), changes(old, new) if old else [], open_pins))
    return results


def _known_names(given: Collection[str], locks: Sequence[Lock]) -> set[str]:
    known = {package.name for lock in locks for package in every_package(lock)}
    names: set[str] = {canonicalize_name(name) for name in given}
    for name in names - known:
        fix = did_you_mean(name, known) or "Name a package that a lock holds."
        raise InputError(error("usage", f"No lock holds {name}.", "--upgrade-package", fix))
    return names


def changes(old: Lock, new: Lock) -> list[str]:
    before, after, lines = _by_name(old), _by_name(new), []
    for name in sorted(before.keys() | after.keys()):
        was, now = before.get(name), after.get(name)
        if was is None or now is None:
            lines.append(f"{'added' if was is None else 'removed'} {name} {_pin(was or now)}")
        elif was != now:
            moved = _pin(was) != _pin(now)
            detail = f"{_pin(was)} -> {_pin(now)}" if moved else f"{_pin(now)} (its file, layer or patches)"
            lines.append(f"changed {name} {detail}")
    bases = [(old.bases.get(key, {}).get("image"), base["image"]) for key, base in new.bases.items()]
    return lines + [f"changed base {was} -> {now}" for was, now in bases if was != now]


def _by_name(lock: Lock) -> dict[str, Package]:
    real = {" ".join((package.name, *(f"({chip})" for chip in package.chips))): package for package in lock.packages}
    only_mock = {f"{p.name} (mock)": p for p in lock.mock if p.name not in real or _pin(real[p.name]) != _pin(p)}
    return {lock.installer.name: lock.installer, **real, **only_mock}


def _pin(package: Package | None) -> str:
    assert package is not None
    return f"{package.version} @{package.commit[:8]}" if package.commit else package.version
