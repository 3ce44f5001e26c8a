"""Plans a build: the layers, what goes into each, and its tag. Touches neither Docker nor the network."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from cairn import paths
from cairn.images.lock import Lock, Package, digest_of, load_lock, requirement_names
from cairn.registry import code_folder
from cairn.stack import Component, Stack
from cairn.stack.matrix import is_default_version
from cairn.stack.package_tables import table_path
from cairn.stack.stack import Patch

_TAG_DIGITS = 12
RECIPE_LAYER = "recipe"


@dataclass(frozen=True)
class UnresolvedPin:
    """Something that the committed lock cannot fix, and the first build does."""

    kind: Literal["image", "mock-base", "system", "wheel", "mock-wheel", "git", "file", "packages", "mock-packages"]
    key: str  # its entry in cairn.lock
    package: Package | None = None
    wanted: tuple[str, ...] = ()  # system packages, requirements, or a file's address


@dataclass(frozen=True)
class ImageLayer:
    name: str
    tag: str
    files: Mapping[str, bytes]  # the build context, less what is downloaded
    packages: tuple[Package, ...]
    open_pins: tuple[UnresolvedPin, ...]


@dataclass(frozen=True)
class BuildPlan:
    stack: Stack
    mock: bool
    stand_in: bool
    base: str
    lock: Lock
    lock_hash: str  # of the part of the lock that this image holds
    layers: tuple[ImageLayer, ...]
    substitutions: tuple[str, ...]

    @property
    def tag(self) -> str:
        return self.layers[-1].tag

    @property
    def stack_layer(self) -> ImageLayer:
        """Return the stack's last layer, on which a recipe's own may lie."""
        return next(layer for layer in reversed(self.layers) if layer.name != RECIPE_LAYER)

    @property
    def versions(self) -> dict[str, str]:
        return {package.name: package.version for layer in self.layers for package in layer.packages}

    @property
    def patches(self) -> list[Patch]:
        """Return the recipe's patches of what this image holds. A mock image lacks what the mock device replaces."""
        additions = self.stack.additions
        return [patch for patch in additions.patches if patch.component in self.versions] if additions else []

    @property
    def python(self) -> str:
        return self.stack.mock_python if self.mock else self.stack.python

    @property
    def open_pins(self) -> list[UnresolvedPin]:
        return list({pin.key: pin for layer in self.layers for pin in layer.open_pins}.values())


def plan_build(stack: Stack, mock: bool, *, base_image: str | None = None, stand_in: bool = False) -> BuildPlan:
    lock = load_lock(stack)
    packages, substitutions = lock.for_image(stack.chip, mock), list[str]()
    if stand_in:
        packages, substitutions = _substitute(stack, packages)
    lock_hash = digest_of([package.to_json() for package in (lock.installer, *packages)])
    if mock:
        names = ["mock-base", *dict.fromkeys(package.layer for package in packages), "mock-device"]
    else:
        names = [*(["stand-in"] if stand_in else []), *stack.layers]
    chooses_base = (mock or stand_in) and not base_image
    base = base_image or lock.bases["mock" if chooses_base else stack.chip]["image"]
    parent, layers = f"{base} {stack.arch} {lock.installer.sha256}", []
    for name in names:
        own = tuple(package for package in packages if package.layer == name)
        pins = _base_pins(stack, base, chooses_base) if name == names[0] else []
        if name == "cann":
            pins.append(_system_pin(stack, base, stand_in))
        pins += [_package_pin(package, stack, mock) for package in own if package.is_open]
        sources = [part for package in own if (part := built_from_source(stack, package))]
        pins += [file_pin(url) for part in sources for url in part.downloads.values()]
        files = _files(name) | _description(name, stack, own, mock=mock, last=name == names[-1])
        if name == "mock-device" and (table := table_path(stack, "vllm")).exists():
            files["site/cairn_mock/engine/vllm.json"] = table.read_bytes()
        if name == "mock-device":  # the options that the trainer takes over from its engine
            files |= _read_tree(code_folder(stack.trainer) / "engine_flags", "site/cairn_mock/engine_flags/")
        inputs = [parent, [pin.key for pin in pins], [package.to_json() for package in own]]
        inputs.append(sorted((path, hashlib.sha256(data).hexdigest()) for path, data in files.items()))
        if name == names[-1]:  # Its labels name the stack and the lock.
            inputs.append([stack.id, lock_hash, "" if mock else stack.chip])
        parent = digest_of(inputs)
        hint = "" if mock else f"{stack.cann.lower()}-{stack.chip}-"
        if name == names[-1] and not (mock or is_default_version(stack.matrix, stack.row)):
            hint += f"v{stack.trainer_version}-"
        layers.append(ImageLayer(name, f"cairn-{name}:{hint}{parent[:_TAG_DIGITS]}", files, own, tuple(pins)))
    plan = BuildPlan(stack, mock, stand_in, base, lock, lock_hash, tuple(layers), tuple(substitutions))
    return replace(plan, layers=(*layers, _recipe_layer(plan))) if packages_pin(stack, mock) or plan.patches else plan


def packages_pin(stack: Stack, mock: bool) -> UnresolvedPin | None:
    """Return the pin of a recipe's `packages`. It is open again when they or the stack's versions change."""
    if not (stack.additions and (wanted := stack.additions.packages)):
        return None
    lock = load_lock(stack)
    locked = sorted({(package.name, package.version) for package in (*lock.packages, *lock.mock)})
    key = f"packages {stack.id} {stack.arch} {digest_of([sorted(wanted), locked])[:_TAG_DIGITS]}"
    return UnresolvedPin("mock-packages" if mock else "packages", key, wanted=wanted)


def _recipe_layer(plan: BuildPlan) -> ImageLayer:
    pins = tuple(filter(None, [packages_pin(plan.stack, plan.mock)]))
    # A requirement with a marker may be for another machine, and the mock device replaces most components.
    named = zip(requirement_names(plan.stack), pins[0].wanted if pins else (), strict=True)
    requires = sorted(name for name, text in named if ";" not in text and name not in plan.stack.versions)
    description = {"name": RECIPE_LAYER, "versions": {}, "requires": requires, "tests_all": False}
    files = _files(RECIPE_LAYER) | {"layer.json": json.dumps(description, indent=1).encode()}
    contents = [*sorted(files.items()), *((patch.component, patch.text) for patch in plan.patches)]
    inputs = [
        plan.tag,
        [pin.key for pin in pins],
        [(name, hashlib.sha256(data).hexdigest()) for name, data in contents],
    ]
    hint = plan.tag.partition(":")[2][:-_TAG_DIGITS]
    return ImageLayer(RECIPE_LAYER, f"cairn-{RECIPE_LAYER}:{hint}{digest_of(inputs)[:_TAG_DIGITS]}", files, (), pins)


def built_from_source(stack: Stack, package: Package) -> Component | None:
    """Return the component, if this package is one that comes as a source tree."""
    if package.git or (package.file and not package.is_wheel):
        return next((component for component in stack.components if component.name == package.name), None)
    return None


def _substitute(stack: Stack, packages: Sequence[Package]) -> tuple[list[Package], list[str]]:
    """Replace whatever needs CANN, a git host or a vendor's index by what the usual index has."""
    kept, notes = list[Package](), ["CANN: files that only set its variables"]
    for package in packages:
        source = built_from_source(stack, package)
        if package.git or package.index or package.patches or (source and source.needs_cann):
            kept += package.substitutes
            same = [other.file for other in package.substitutes if other.name == package.name]
            notes.append(f"{package.name} {package.version}: {same[0] if same else 'left out'}")
        else:
            kept.append(package)
    return kept, notes


def _base_pins(stack: Stack, base: str, chooses_base: bool) -> list[UnresolvedPin]:
    if chooses_base:
        return [UnresolvedPin("mock-base", f"mock-base {base} {stack.arch}")]
    return [] if "@sha256:" in base else [UnresolvedPin("image", f"image {base}")]


def _system_pin(stack: Stack, base: str, stand_in: bool) -> UnresolvedPin:
    wanted = (*stack.matrix["system"], *(stack.matrix["stand_in_system"] if stand_in else ()))
    return UnresolvedPin("system", f"system {base} {stack.arch} {digest_of(wanted)[:8]}", wanted=wanted)


def _package_pin(package: Package, stack: Stack, mock: bool) -> UnresolvedPin:
    if package.git:
        return UnresolvedPin("git", f"git {package.git} {package.ref}", package)
    python = stack.mock_python if mock else stack.python
    kind: Literal["wheel", "mock-wheel"] = "mock-wheel" if mock else "wheel"
    return UnresolvedPin(kind, f"{kind} {package.name} {package.version} py{python} {stack.arch}", package)


def file_pin(url: str) -> UnresolvedPin:
    return UnresolvedPin("file", f"file {url}", wanted=(url,))


def _read_tree(folder: Path, prefix: str = "") -> dict[str, bytes]:
    def shipped(path: Path) -> bool:
        return not any(part.startswith(".") or part == "__pycache__" for part in path.relative_to(folder).parts)

    return {f"{prefix}{p.relative_to(folder)}": p.read_bytes() for p in folder.rglob("*") if shipped(p) and p.is_file()}


def _files(name: str) -> dict[str, bytes]:
    """Return the layer's own folder, and the common scripts that its files name."""
    files = _read_tree(paths.IMAGES / name)
    for script in set(re.findall(rb"/mnt/(common/[\w.]+)", b"\n".join(files.values()))):
        files[script.decode()] = (paths.IMAGES / script.decode()).read_bytes()
    if name == "mock-device":
        files |= _read_tree(paths.MOCK_PACKAGE, "site/cairn_mock/")
    return files


def _description(name: str, stack: Stack, packages: Sequence[Package], *, mock: bool, last: bool) -> dict[str, bytes]:
    sources = [c for c in stack.components if any(built_from_source(stack, p) is c for p in packages)]
    layer: dict[str, Any] = {
        "name": name,
        "versions": {p.name: p.version for p in packages if not built_from_source(stack, p)},
        "sources": [_recipe(component, stack) for component in sources],
        # The mock device changes no package, and must stay quick to rebuild.
        "tests_all": name == "mock-trainer" if mock else last,
    }
    if name in ("cann", "stand-in"):
        layer |= {"cann": stack.cann, "python": stack.python}
    elif name == "mock-base":
        layer["python"] = stack.mock_python
    elif name == "mock-device":
        layer["only"] = ["cairn_mock"]
    return {"layer.json": json.dumps(layer, indent=1).encode()}


def _recipe(component: Component, stack: Stack) -> dict[str, Any]:
    env = dict(component.env)
    if component.needs_cann:
        env["SOC_VERSION"] = stack.matrix["chips"][stack.chip]["soc"]  # Unset, the build would ask npu-smi.
    if component.git:
        env["SETUPTOOLS_SCM_PRETEND_VERSION"] = component.version  # The tree has no history to derive it from.
    steps = ("name", "folder", "prepare", "wheels", "editable", "path", "downloads")
    return {**{key: getattr(component, key) for key in steps}, "env": env}
