"""The committed lock of one stack and architecture: what it holds, and its file."""

from __future__ import annotations

import functools
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from cairn.findings import InputError, error
from cairn.paths import IMAGES, display_path
from cairn.stack import Stack
from cairn.stack.stack import image_chips, lock_path

LOCK_VERSION = 1


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Package:
    """A file on an index, or a git commit. With neither `sha256` nor `commit`, the pin is open."""

    name: str
    version: str
    layer: str
    file: str | None = None
    sha256: str | None = None
    size: int | None = None
    index: str | None = None  # a vendor's index; otherwise the user's own
    git: str | None = None
    ref: str | None = None
    commit: str | None = None
    chips: tuple[str, ...] = ()  # empty for all chips
    patches: tuple[Mapping[str, str], ...] = field(default=(), hash=False)
    substitutes: tuple[Package, ...] = ()  # what the usual index offers in its place

    @property
    def is_open(self) -> bool:
        return not (self.sha256 or self.commit)

    @property
    def is_wheel(self) -> bool:
        return str(self.file).endswith(".whl")

    def to_json(self) -> dict[str, Any]:
        data = {item.name: getattr(self, item.name) for item in fields(self) if getattr(self, item.name)}
        if self.is_open:
            data["open"] = True
        if self.substitutes:
            data["substitutes"] = [package.to_json() for package in data.pop("substitutes")]
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Package:
        plain: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in data.items() if key != "open"
        }
        return cls(**{**plain, "substitutes": tuple(map(cls.from_json, data.get("substitutes", ())))})


@dataclass(frozen=True)
class Lock:
    stack: str
    arch: str
    inputs: str  # a hash of what the lock was resolved from
    bases: Mapping[str, Mapping[str, Any]]  # by chip, and "mock"
    installer: Package
    packages: tuple[Package, ...]
    mock: tuple[Package, ...]
    mock_exceptions: tuple[Mapping[str, str], ...]

    def for_image(self, chip: str, mock: bool) -> list[Package]:
        return [p for p in (self.mock if mock else self.packages) if not p.chips or chip in p.chips]

    def to_json(self) -> dict[str, Any]:
        return {
            "version": LOCK_VERSION,
            "stack": self.stack,
            "arch": self.arch,
            "inputs": self.inputs,
            "bases": self.bases,
            "installer": self.installer.to_json(),
            "packages": [package.to_json() for package in self.packages],
            "mock": [package.to_json() for package in self.mock],
            "mock_exceptions": list(self.mock_exceptions),
        }

    def text(self) -> str:
        """Return JSON with one package to a line, so that a diff shows each change by itself."""

        def block(value: Any) -> str:
            if not (isinstance(value, list) and value):
                return json.dumps(value)
            return "[\n" + ",\n".join(f"  {json.dumps(item)}" for item in value) + "\n ]"

        return "{\n" + ",\n".join(f' "{key}": {block(value)}' for key, value in self.to_json().items()) + "\n}\n"

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Lock:
        return cls(
            stack=data["stack"],
            arch=data["arch"],
            inputs=data["inputs"],
            bases=data["bases"],
            installer=Package.from_json(data["installer"]),
            packages=tuple(map(Package.from_json, data["packages"])),
            mock=tuple(map(Package.from_json, data["mock"])),
            mock_exceptions=tuple(data["mock_exceptions"]),
        )


def lock_command(stack: Stack) -> str:
    return f"cairn lock --trainer {stack.trainer} {stack.flags}"


def load_lock(stack: Stack) -> Lock:
    path = lock_path(stack)
    try:
        return _read(path, path.stat().st_mtime_ns)
    except FileNotFoundError:
        message = f"The stack {stack.id} has no lock for {stack.arch}."
        raise InputError(error("no-lock", message, display_path(path), f"Make it: {lock_command(stack)}")) from None


@functools.lru_cache(maxsize=32)
def _read(path: Path, _changed: int) -> Lock:
    if path.is_relative_to(IMAGES):  # The tests hold shipped locks to the schema, which is slow to apply.
        return Lock.from_json(json.loads(path.read_bytes()))
    from cairn.stack.documents import read_checked

    return Lock.from_json(read_checked(path, "lock"))


def requirement_names(stack: Stack) -> list[str]:
    """Name the packages that a recipe asks for on top of its stack."""
    texts = stack.additions.packages if stack.additions else ()
    return [re.sub("[-_.]+", "-", re.split(r"[^\w.-]", text.strip())[0]).lower() for text in texts]


def package_names(stack: Stack) -> frozenset[str]:
    """Name what the image for devices holds. A row that has no lock yet holds its components."""
    locked = load_lock(stack).for_image(stack.chip, mock=False) if lock_path(stack).exists() else ()
    return frozenset({*stack.versions, *requirement_names(stack), *(package.name for package in locked)})


def lock_inputs(stack: Stack) -> str:
    """Return a hash of every part of the matrix that decides what the lock holds."""
    matrix = stack.matrix
    deciding = ["name", "version", "layer", "mock", "index", "cpu_index", "git", "ref", "commit", "release"]
    deciding += ["requires", "requires_file", "patches", "build"]
    return digest_of(
        [
            [[getattr(component, name) for name in deciding] for component in stack.components],
            [matrix["layers"][layer] for layer in stack.layers],
            [held_versions(stack, "pins"), held_versions(stack, "overrides"), sorted(matrix["exclude"])],
            [matrix["base"], image_chips(matrix), *(matrix[key] for key in ("installer", "indexes", "mock", "sdists"))],
            [stack.python, stack.cann],
        ]
    )


def held_versions(stack: Stack, kind: str) -> dict[str, str]:
    """Return the row's `pins` or `overrides`, by package. An override without a version forces the component's."""
    entries = {**stack.matrix.get(kind, {}), **stack.row.get(kind, {})}
    return {name: entry.get("version") or stack.versions[name] for name, entry in entries.items()}
