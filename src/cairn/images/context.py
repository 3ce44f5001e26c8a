"""Resolves a layer's open pins, and lays out all that its build reads."""

from __future__ import annotations

import shutil
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from cairn import terminal
from cairn.findings import MachineError, error
from cairn.images import git, index, store, web
from cairn.images.layers import BuildPlan, ImageLayer, UnresolvedPin, built_from_source, file_pin
from cairn.images.lock import Package
from cairn.images.pins import Pins, save_pins


def _file(url: str, sha256: str | None) -> store.Download:
    return store.Download(url.rpartition("/")[2], sha256, None, lambda: [web.mirror_of("a source's file", url)])


def resolve_file(pin: UnresolvedPin) -> dict[str, Any]:
    return {"sha256": store.fetch_all([_file(pin.wanted[0], None)])[0].name}


def resolve_package(plan: BuildPlan, pin: UnresolvedPin, *, upgrade: bool = False) -> dict[str, Any]:
    if (package := pin.package) is None:
        from cairn.images.additions import resolve_additions

        save_pins(resolved := resolve_additions(plan.stack, upgrade=upgrade))
        return resolved[pin.key]
    if package.git:
        return {"commit": git.commit_of(package.git, str(package.ref))}
    try:
        files = index.project_files(package.name, package.index)
        if wheel := index.best_wheel(files, package.version, plan.python, plan.stack.arch):
            return {"file": wheel.name, "sha256": index.sha256_of(wheel)}
        message = (
            f"{package.index} has no {package.name} {package.version} for Python {plan.python} on {plan.stack.arch}."
        )
        raise MachineError(error("download", message, fix="Name another copy of that index in CAIRN_MIRRORS."))
    except MachineError:
        if not (plan.mock and package.substitutes):
            raise
    terminal.say(
        f"{package.name} {package.version} cannot be downloaded. Using the CUDA build instead, which is much larger."
    )
    return {"substituted": True}


def resolved_packages(layer: ImageLayer, pins: Pins) -> list[Package]:
    closed = {pin.package: pins.get(pin.key, {}) for pin in layer.open_pins if pin.package}
    packages: list[Package] = []
    for package in layer.packages:
        values = closed.get(package, {})
        packages += package.substitutes if values.get("substituted") else [replace(package, **values)]
    for pin in (pin for pin in layer.open_pins if pin.kind.endswith("packages")):
        added = pins.get(pin.key, {}).get("mock" if pin.kind == "mock-packages" else "device", ())
        packages += [Package.from_json({k: v for k, v in each.items() if k != "imports"}) for each in added]
    return packages


def stage_layer(plan: BuildPlan, layer: ImageLayer, pins: Pins, folder: Path) -> None:
    for name, data in layer.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    packages = resolved_packages(layer, pins)
    files = [package for package in packages if package.file]
    store.stage([index.download_of(package) for package in files], folder / "files")
    if layer.name != "mock-device":
        stage_installer(plan, folder / "uv")
    for package in packages:
        if component := built_from_source(plan.stack, package):
            tree = _stage_source(package, folder)
            for name, url in component.downloads.items():
                (tree / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(store.fetch_all([_file(url, pins[file_pin(url).key]["sha256"])])[0], tree / name)
        else:
            with (folder / ("wheels.txt" if package.is_wheel else "sdists.txt")).open("a") as listing:
                listing.write(f"{package.name}=={package.version} --hash=sha256:{package.sha256}\n")
    # The user's umask must not decide who can read the image's files.
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink() and path.parent.name != "files":
            path.chmod(0o755 if path.is_dir() or path.stat().st_mode & 0o100 else 0o644)


def stage_installer(plan: BuildPlan, target: Path) -> None:
    (wheel,) = store.fetch_all([index.download_of(plan.lock.installer)])
    with zipfile.ZipFile(wheel) as archive:
        target.write_bytes(archive.read(next(name for name in archive.namelist() if name.endswith("/scripts/uv"))))
    target.chmod(0o755)


def _stage_source(package: Package, folder: Path) -> Path:
    tree = folder / "sources" / package.name
    if package.git:
        git.export(package.git, str(package.commit), tree)
    else:
        unpacked = folder / "sources" / ".sdist"
        with tarfile.open(folder / "files" / str(package.file)) as archive:
            # The lock's hash covers the archive; the filter is a second guard where Python has it.
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(unpacked)
        next(unpacked.iterdir()).rename(tree)
        unpacked.rmdir()
    for patch in package.patches:
        git.apply_patch(patch, package.name, tree)
    return tree
