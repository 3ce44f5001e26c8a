"""Resolves a recipe's `packages` against its stack's lock, none of whose pins may move."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from cairn import terminal
from cairn.findings import CairnError, MachineError, error
from cairn.images import index, web
from cairn.images.declared import unmet_requirements, wheel_modules
from cairn.images.layers import packages_pin
from cairn.images.lock import Package, held_versions, load_lock
from cairn.images.make_lock import is_cuda_library, needed_without_cuda
from cairn.images.pins import Pins, read_pins
from cairn.images.resolver import resolve
from cairn.stack import Stack
from cairn.stack.stack import lock_path

CONFLICT_FIX = (
    "Ask for a release that fits those versions, or choose another stack. Only wheels are taken: "
    "a package that has none can go under `code`. Cairn moves no pin of the stack."
)


def _conflict(stack: Stack, evidence: Sequence[str]) -> CairnError:
    assert stack.additions
    message = f"The recipe's packages cannot be installed on {stack.id} ({stack.arch})."
    return CairnError(error("package-conflict", message, stack.additions.where["packages"], CONFLICT_FIX, evidence))


def _wheel(stack: Stack, name: str, version: str, python: str) -> Package:
    files = index.project_files(name)
    is_source = name in stack.matrix["sdists"]
    file = index.sdist(files, version) if is_source else index.best_wheel(files, version, python, stack.arch)
    if file is None:
        raise _conflict(stack, [f"{name} {version} has no wheel for Python {python} on {stack.arch}"])
    return Package(name, version, "recipe", file.name, index.sha256_of(file), file.size)


def _additions(stack: Stack, mock: bool, held: Mapping[str, str], preferred: Mapping[str, str]) -> list[Package]:
    """Find what an image lacks of the requirements, with every package of `held` at that version."""
    assert stack.additions
    lock, wanted = load_lock(stack), stack.additions.packages
    python, present = stack.mock_python if mock else stack.python, lock.for_image(stack.chip, mock)
    # The index does not describe these as the stack has them, and the mock device stands in for some.
    fixed = {part.name for part in stack.components if not (part.mock and part.cpu_index)} - {"transformers"}
    forced = {part.name: part.version for part in stack.components if part.cpu_index} | held_versions(
        stack, "overrides"
    )
    try:
        found = resolve(
            wanted,
            python=python,
            arch=stack.arch,
            pins={name: version.partition("+")[0] for name, version in held.items() if name not in {*forced, *fixed}},
            overrides=forced,
            preferred=preferred,
            excluded=[*stack.matrix["exclude"], *fixed],
            sdists=stack.matrix["sdists"],
            subject=stack.id,
        )
    except MachineError:
        raise
    except CairnError as problem:
        raise _conflict(stack, problem.findings[0].evidence) from None
    needed = needed_without_cuda(found, wanted)
    with ThreadPoolExecutor(web.PARALLEL) as pool:
        new = sorted(needed - {package.name for package in present})
        added = list(pool.map(lambda name: _wheel(stack, name, found.versions[name], python), new))
    if not mock:  # What was hidden from the resolver must fit too. Only the new packages' metadata is read.
        opaque = [replace(package, file=None, substitutes=()) for package in present]
        unmet = unmet_requirements(
            [*opaque, *added],
            {"the recipe": wanted},
            python,
            stack.arch,
            lambda asker, name: name in stack.matrix["exclude"] or is_cuda_library(asker, name),
        )
        if conflicts := sorted({text for _, text in unmet}):
            raise _conflict(stack, conflicts)
    return added


def _resolved(stack: Stack, preferred: Mapping[str, str]) -> dict[str, Any]:
    held = {package.name: package.version for package in load_lock(stack).for_image(stack.chip, mock=False)}
    device = _additions(stack, False, held, preferred)
    held |= {package.name: package.version for package in device}
    in_mock = {package.name: package.version for package in load_lock(stack).mock}
    mock = _additions(stack, True, held | in_mock, preferred)

    def described(package: Package) -> dict[str, Any]:
        return {**package.to_json(), "imports": wheel_modules(package)}

    with ThreadPoolExecutor(web.PARALLEL) as pool:
        return {"device": list(pool.map(described, device)), "mock": list(pool.map(described, mock))}


def resolve_additions(stack: Stack, *, upgrade: bool = False) -> Pins:
    """Pin the packages for this architecture and, where they fit, at the same versions for the other ones."""
    known, pins = {} if upgrade else read_pins(), {}
    earlier = [value for key, value in known.items() if key.startswith(f"packages {stack.id} ")]
    preferred = {each["name"]: each["version"] for value in earlier for each in value["device"]}
    with terminal.working("Resolving the recipe's packages"):
        for arch in dict.fromkeys([stack.arch, *stack.matrix["archs"]]):
            other = replace(stack, arch=arch)
            if not lock_path(other).exists() or not (pin := packages_pin(other, mock=False)):
                continue
            try:
                pins[pin.key] = known.get(pin.key) or _resolved(other, preferred)
            except CairnError as problem:
                if arch == stack.arch:
                    raise
                found = problem.findings[0]
                terminal.say(terminal.printable(f"Caution: {found.message} {' '.join(found.evidence)}"))
            else:
                preferred |= {each["name"]: each["version"] for each in pins[pin.key]["device"]}
    return pins
