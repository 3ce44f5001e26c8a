"""Makes a stack's lock: resolves its packages, gives each a layer, and pins each to one file or commit."""

from __future__ import annotations

import tarfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from cairn.findings import CairnError, error
from cairn.images import git, index, store, web
from cairn.images.declared import unmet_requirements
from cairn.images.lock import Lock, Package, held_versions, lock_inputs
from cairn.images.resolver import Resolution, name_of, resolve
from cairn.stack import Component, Stack
from cairn.stack.stack import image_chips

_SOURCE_BUILD_TOOLS = ("setuptools", "wheel", "packaging")


def is_cuda_library(parent: str, name: str) -> bool:
    return name.startswith(("nvidia-", "cuda-")) and (parent == "torch" or parent.startswith(("nvidia-cu", "cuda-")))


def needed_without_cuda(found: Resolution, requirements: Iterable[str]) -> set[str]:
    return found.closure(map(name_of, requirements), lambda *edge: not is_cuda_library(*edge))


def every_package(lock: Lock) -> list[Package]:
    listed = (lock.installer, *lock.packages, *lock.mock)
    return [*listed, *(substitute for package in listed for substitute in package.substitutes)]


def make_lock(stack: Stack, old: Lock | None, neighbours: Sequence[Lock], upgrade: Collection[str] | None) -> Lock:
    """Keep the versions of `old`, then prefer those of `neighbours`, so that stacks share downloads and layers.

    `upgrade` names the packages that are free to move; None frees all that `neighbours` do not hold.
    """
    kept = [] if old is None or upgrade is None else [p for p in every_package(old) if p.name not in upgrade]
    near = [package for lock in reversed(neighbours) for package in every_package(lock)]
    preferred = {p.name: p.version for p in (*near, *kept) if p.file and p.name not in (upgrade or ())}
    locker = _LockMaker(stack, kept, preferred)
    real, packages = locker.real()
    mock = locker.mock(real)
    name, _, version = stack.matrix["installer"].partition("==")
    bases = {chip: replace(stack, chip=chip).base_image for chip in image_chips(stack.matrix)}
    return Lock(
        stack=stack.id,
        arch=stack.arch,
        inputs=lock_inputs(stack),
        # A digest is the registry's word, which the first build takes.
        bases={
            key: {"image": image, "open": True}
            for key, image in {**bases, "mock": stack.matrix["mock"]["base"].format(python=stack.mock_python)}.items()
        },
        installer=locker.file(name, version, "all", stack.python),
        packages=packages,
        mock=mock,
        mock_exceptions=_mock_exceptions(stack, packages, mock),
    )


class _LockMaker:
    def __init__(self, stack: Stack, kept: Sequence[Package], preferred: Mapping[str, str]) -> None:
        self.stack, self.kept, self.preferred = stack, kept, preferred
        self.components = {component.name: component for component in stack.components}
        # The index's metadata is not to be used for these: the matrix says what they need.
        self.described = {c.name for c in stack.components if c.requires is not None or c.requires_file}

    def real(self) -> tuple[Resolution, tuple[Package, ...]]:
        stack = self.stack
        roots = {layer: list(stack.matrix["layers"][layer]["requires"]) for layer in stack.layers}
        for component in stack.components:
            roots[component.layer] += self._requirements(component)
        everything = [requirement for wanted in roots.values() for requirement in wanted]
        found = self._resolve(everything, stack.python, held_versions(stack, "pins"), stack.id)
        layers = {component.name: component.layer for component in stack.components}
        for layer, wanted in roots.items():
            for name in needed_without_cuda(found, wanted):
                layers.setdefault(name, layer)
        packages = self._pin_all(layers, stack.layers, found, stack.python, mock=False)
        self._refuse_conflicts(packages, roots, stack.python, stack.id)
        return found, packages

    def mock(self, real: Resolution) -> tuple[Package, ...]:
        stack, rules = self.stack, self.stack.matrix["mock"]
        wanted = list(rules["always"])
        trained = [c for c in stack.components if c.mock] if stack.trainer in rules["requires"] else []
        if trained:
            wanted += [*rules["requires"][stack.trainer], *stack.matrix["layers"][stack.trainer]["requires"]]
            wanted += [*_SOURCE_BUILD_TOOLS, *(need for c in trained for need in self._requirements(c))]
        wanted = [requirement for requirement in wanted if name_of(requirement) not in rules["omit"]]
        found = self._resolve(wanted, stack.mock_python, real.versions, subject := f"the mock image of {stack.id}")
        names = needed_without_cuda(found, wanted)
        layers = dict.fromkeys(names, "mock-libraries")
        layers |= {c.name: "mock-torch" if c.layer == "torch-npu" else "mock-trainer" for c in trained}
        order = ("mock-torch", "mock-libraries", "mock-trainer")
        packages = self._pin_all(layers, order, found, stack.mock_python, mock=True)
        self._refuse_conflicts(packages, {"stacks.yaml": wanted}, stack.mock_python, subject)
        return packages

    def _refuse_conflicts(
        self, packages: Sequence[Package], roots: Mapping[str, Iterable[str]], python: str, subject: str
    ) -> None:
        stack, explained = self.stack, held_versions(self.stack, "overrides")

        def left_out(asker: str, name: str) -> bool:
            # The matrix's own list replaces what a described component declares.
            return name in stack.matrix["exclude"] or asker in self.described or is_cuda_library(asker, name)

        # What a source build needs is in `roots`, so its sdist is not read again.
        read = [replace(p, file=None) if p.name in self.described and not p.is_wheel else p for p in packages]
        released = {f"{c.name}=={c.release}" for c in stack.components}
        asked = {asker: [text for text in texts if text not in released] for asker, texts in roots.items()}
        unmet = unmet_requirements(read, asked, python, stack.arch, left_out)
        if conflicts := sorted({text for name, text in unmet if name not in explained}):
            message = f"The packages of {subject} on {stack.arch} conflict, and no override explains it."
            fix = (
                "In stacks.yaml, pin the package that asks to a release that fits, or add an override with its reason."
            )
            raise CairnError(error("unresolvable", message, fix=fix, evidence=conflicts))

    def _requirements(self, component: Component) -> list[str]:
        if component.requires_file:
            return [*self._listed_in_sdist(component, component.requires_file), *(component.requires or ())]
        if component.requires is not None:
            return list(component.requires)
        return [f"{component.name}=={component.release or component.version}"]

    def _listed_in_sdist(self, component: Component, member: str) -> list[str]:
        package = self.file(component.name, component.version, component.layer, None)
        with tarfile.open(store.fetch_all([index.download_of(package)])[0]) as archive:
            for entry in archive:
                if entry.name.partition("/")[2] == member and (file := archive.extractfile(entry)):
                    lines = (line.partition("#")[0].strip() for line in file.read().decode().splitlines())
                    return [line for line in lines if line]
        raise CairnError(error("unresolvable", f"{package.file} holds no {member}.", fix="Correct its requires_file."))

    def _resolve(self, wanted: Iterable[str], python: str, pins: Mapping[str, str], subject: str) -> Resolution:
        # torch-npu asks for torch==X+cpu, which the usual index lacks: X stands for it while resolving.
        overrides = {c.name: c.version for c in self.stack.components if c.cpu_index}
        overrides |= held_versions(self.stack, "overrides")
        return resolve(
            wanted,
            python=python,
            arch=self.stack.arch,
            pins={name: version for name, version in pins.items() if name not in overrides},
            overrides=overrides,
            preferred=self.preferred,
            excluded=[*self.stack.matrix["exclude"], *self.described],
            sdists=self.stack.matrix["sdists"],
            subject=f"{subject} on {self.stack.arch}",
        )

    def _pin_all(
        self, layers: Mapping[str, str], order: Sequence[str], found: Resolution, python: str, *, mock: bool
    ) -> tuple[Package, ...]:
        def pin(name: str) -> list[Package]:
            if name in self.components:
                return self._pin_component(self.components[name], layers[name], found, python, mock=mock)
            return [self.file(name, found.versions[name], layers[name], python)]

        with ThreadPoolExecutor(web.PARALLEL) as pool:
            pinned = pool.map(pin, sorted(layers, key=lambda name: (order.index(layers[name]), name)))
            return tuple(package for packages in pinned for package in packages)

    def _pin_component(
        self, part: Component, layer: str, found: Resolution, python: str, *, mock: bool
    ) -> list[Package]:
        name, indexes = part.name, self.stack.matrix["indexes"]
        if part.cpu_index and self.stack.arch == "x86_64":
            cuda = sorted(found.closure([name], is_cuda_library))
            others = tuple(self.file(other, found.versions[other], layer, python) for other in cuda)
            return [Package(name, f"{part.version}+cpu", layer, index=indexes[part.cpu_index], substitutes=others)]
        if mock:
            return [self.file(name, part.release or part.version, layer, python)]
        release = (self.file(name, part.release, layer, python),) if part.release else ()
        if part.index:
            return [Package(name, part.version, layer, index=indexes[part.index], substitutes=release)]
        chips = tuple(image_chips(self.stack.matrix))
        built = chips if part.git and not part.build else tuple(chip for chip in chips if chip in part.build)
        ready = tuple(chip for chip in chips if chip not in built)
        if not built:
            return [self.file(name, part.version, layer, python)]
        if part.git:
            source = Package(name, part.version, layer, git=part.git, ref=part.ref, commit=self._commit(part))
        else:
            source = self.file(name, part.version, layer, None)
        if not ready:
            return [replace(source, patches=tuple(part.patches), substitutes=release)]
        wheel = self.file(name, part.version, layer, python)
        return [
            replace(wheel, chips=ready),
            replace(source, chips=built, patches=tuple(part.patches), substitutes=(wheel,)),
        ]

    def _commit(self, part: Component) -> str | None:
        """Choose the matrix's commit, else the locked one, else what the ref names now."""
        if part.commit:
            return part.commit
        for package in self.kept:
            if (package.git, package.ref) == (part.git, part.ref) and package.commit:
                return package.commit
        return git.commit_if_reachable(str(part.git), str(part.ref))

    def file(self, name: str, version: str, layer: str, python: str | None) -> Package:
        """Return the wheel for that Python, or the sdist where `python` is None or the matrix allows no wheel."""

        def choose(files: tuple[index.IndexFile, ...]) -> index.IndexFile | None:
            if python is None or name in self.stack.matrix["sdists"]:
                return index.sdist(files, version)
            return index.best_wheel(files, version, python, self.stack.arch)

        # A file that is locked stays, whatever the index now says of it.
        locked = tuple(index.IndexFile(p.file, "", p.sha256, p.size) for p in self.kept if p.name == name and p.file)
        chosen = choose(locked) or choose(index.project_files(name))
        if chosen is None:
            kind = f"wheel for Python {python} on {self.stack.arch}" if python else "sdist"
            message = f"The index has no {kind} of {name} {version}."
            raise CairnError(error("unresolvable", message, fix="Choose another version in stacks.yaml."))
        return Package(name, version, layer, chosen.name, index.sha256_of(chosen), chosen.size)


def _mock_exceptions(stack: Stack, real: Sequence[Package], mock: Sequence[Package]) -> tuple[Mapping[str, str], ...]:
    reasons = {}
    if (python := stack.mock_python) != stack.python:
        reasons["python"] = f"{python}, not {stack.python}: the matrix names one Python for every mock image"
    sources = {package.name: package for package in real if package.git}
    for package in mock:
        if source := sources.get(package.name):
            commit = str(source.commit or source.ref)[:8]
            reasons[package.name] = f"the release {package.version}, not commit {commit}, so that no git host is needed"
    return tuple({"package": name, "reason": reason} for name, reason in reasons.items())
