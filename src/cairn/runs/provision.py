"""The image or Python environment that a run executes in."""

from __future__ import annotations

import contextlib
import json
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cairn import images
from cairn.engine import connect, engine_errors
from cairn.files import write_atomically
from cairn.findings import CairnError, Finding, InputError, MachineError, error, warning
from cairn.places import cache_dir
from cairn.recipe import Recipe
from cairn.runs.record import RunOptions
from cairn.runtimes.containers import ask_python
from cairn.stack import Stack
from cairn.terminal import say

_LIST_PACKAGES = (
    "import importlib.metadata as m, json, re;"
    "print(json.dumps({re.sub('[-_.]+', '-', d.metadata['Name'] or '').lower(): d.version for d in m.distributions()}))"
)


@dataclass(frozen=True)
class Provision:
    runtime: str
    image: dict[str, Any] = field(default_factory=dict)  # as the record holds it
    python: Path | None = None
    isolate: bool = False
    packages: dict[str, str] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()

    @property
    def local(self) -> bool:
        return self.runtime == "local"


def provide(recipe: Recipe, stack: Stack, options: RunOptions) -> Provision:
    """Build or find what is missing. Only a mock run with no --runtime turns to the local one, and says so."""
    if options.runtime == "local":
        return _local(recipe, stack, options)
    try:
        return _docker(recipe, stack, options)
    except MachineError as fault:
        if options.runtime or options.image or not options.mock:
            raise
        say(f"{fault.findings[0].message} Using the local runtime instead.")
        return _local(recipe, stack, options)


def _parse_packages(output: str) -> dict[str, str]:
    with contextlib.suppress(ValueError, IndexError):
        found = json.loads(output.splitlines()[-1])
        if isinstance(found, dict) and all(isinstance(version, str) for version in found.values()):
            return dict(sorted(found.items()))
    return {}


def _image_packages(image_id: str, engine: str | None) -> dict[str, str]:
    """Asked once for each image. One with no `python` has none."""
    remembered = cache_dir() / "packages" / f"{image_id.rpartition(':')[2]}.json"
    if remembered.exists():
        return _parse_packages(remembered.read_text())
    with contextlib.suppress(MachineError), engine_errors("list an image's packages"):
        packages = _parse_packages(ask_python(connect(engine), image_id, _LIST_PACKAGES)[1])
        remembered.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(remembered, json.dumps(packages))
        return packages
    return {}


def _docker(recipe: Recipe, stack: Stack, options: RunOptions) -> Provision:
    engine = options.hosts[0] if options.hosts else None
    connect(engine).close()
    if options.image:
        image = images.inspect_image(options.image, engine)
        if image is None:
            fix = f"Get it first: docker pull {options.image}"
            raise MachineError(error("no-image", f"Docker has no image {options.image}.", "--image", fix))
    elif recipe.chip == "cuda" and not options.mock:
        fix = "Name your own with --image, or use --runtime local."
        raise InputError(error("usage", "Cairn builds no image for --chip cuda.", recipe.where("hardware.chip"), fix))
    else:
        image = (engine and images.inspect_image(images.image_tag(stack, False), engine)) or None
        image = image or images.ensure_image(stack, options.mock)
    if not options.mock and (image.stand_in or image.mock):
        message = f"{image.tag} is a {'mock' if image.mock else 'stand-in'} image, which cannot drive a device."
        raise CairnError(error("stand-in-image", message, fix="Build the real one with `cairn build`, or add --mock."))
    described = {"name": image.tag, "id": image.id, "lock_hash": image.lock_hash, "pins": image.pins}
    return Provision("docker", described, packages=_image_packages(image.id, engine))


def _local(recipe: Recipe, stack: Stack, options: RunOptions) -> Provision:
    from cairn.runtimes.local_job import exposure

    if options.mock:
        python, exposed = images.ensure_environment(stack), exposure()
        findings = [exposed] if exposed else []
    else:
        found = shutil.which(options.python or "python") or (not options.python and shutil.which("python3"))
        if not found:
            fix = "Name the interpreter that has the stack with --python."
            raise MachineError(error("no-python", f"There is no {options.python or 'python'} on PATH.", fix=fix))
        python, findings = Path(found).absolute(), []
    listed = subprocess.run([python, "-c", _LIST_PACKAGES], capture_output=True, text=True, cwd="/")
    packages = _parse_packages(listed.stdout)
    if not options.mock and recipe.chip != "cuda":
        findings += _differences_from_lock(packages, stack, python)
    described = images.environment_record(stack) if options.mock else {}
    return Provision("local", described, python, options.mock and not findings, packages, tuple(findings))


def _differences_from_lock(installed: dict[str, str], stack: Stack, python: Path) -> list[Finding]:
    locked = images.locked_versions(stack, False)
    differences = [
        f"{name}: {installed.get(name, 'not installed')}, locked {version}"
        for name, version in sorted(locked.items(), key=lambda item: (item[0] not in stack.versions, item[0]))
        if installed.get(name, "").partition("+")[0] != version.partition("+")[0]
    ]
    if not differences:
        return []
    shown = [*differences[:12], *[f"and {len(differences) - 12} more"] * (len(differences) > 12)]
    message = f"{len(differences)} of {len(locked)} packages differ from the lock of {stack.id}."
    fix = "The record lists what ran. --python names another interpreter, and --cann another stack."
    return [warning("differs-from-lock", message, str(python), fix, shown)]
