"""Builds the missing layers of a plan, after resolving its open pins."""

from __future__ import annotations

import re
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cairn import paths, terminal
from cairn.docker_client import docker_errors
from cairn.findings import CairnError, InputError, MachineError, error
from cairn.images import apt, bases, builders, context, settings, store
from cairn.images.docker_steps import Docker, RegistryError
from cairn.images.image import Image, labels_for
from cairn.images.layers import RECIPE_LAYER, BuildPlan, ImageLayer, UnresolvedPin
from cairn.images.lock import lock_command, lock_inputs
from cairn.images.patching import stage_patches, touched_files
from cairn.images.pins import Pins, agrees, pins_for, refuse_unresolved, save_pins
from cairn.stack import ARCH_BY_ALIAS
from cairn.stack.stack import lock_path

_CAUSE = re.compile(r"^(\w*(Error|Exception)\b|E: |(fatal )?error:|\s*[×╰])")
_BUILDX_NOISE = re.compile(r"^(#\d+ |ERROR: |-{6}|Dockerfile:| > \[| *\d+ \||\d+\.\d+ )")


@dataclass(frozen=True)
class Built:
    image: Image
    layers: tuple[str, ...]  # the names of those that were built now


def cached_layer(docker: Docker, layer: ImageLayer, pins: Pins) -> Image | None:
    """Return the layer's image, if it exists and was built with the pins that cairn.lock holds."""
    inspected = docker.inspect(layer.tag)
    image = Image.from_inspection(layer.tag, inspected) if inspected else None
    return image if image and agrees(image.pins, pins) else None


def require_current_lock(plan: BuildPlan) -> None:
    if plan.lock.inputs != lock_inputs(plan.stack):
        where, fix = paths.display_path(lock_path(plan.stack)), f"Update it: {lock_command(plan.stack)}"
        raise InputError(error("stale-lock", "stacks.yaml has changed since this lock was made.", where, fix))


def build(
    plan: BuildPlan, *, frozen: bool = False, upgrade: bool = False, rebuild: bool = False, registry: str = ""
) -> Built:
    # `upgrade` resolves every open pin again; `rebuild` ignores the layers that exist.
    require_current_lock(plan)
    pins = {} if upgrade else pins_for(plan.stack)
    if frozen:
        refuse_unresolved(plan.open_pins, pins)
    with docker_errors():
        return _Build(plan, pins, registry or settings.registry(), fresh=upgrade).run(plan.layers, rebuild=rebuild)


def remote_name(tag: str, registry: str) -> str:
    return f"{registry.rstrip('/')}/{tag}"


def push(plan: BuildPlan, registry: str) -> str:
    """Send every layer that is here, so that others can also build on the lower ones."""
    with docker_errors():
        docker = Docker()
        for layer in plan.layers:
            if docker.inspect(layer.tag):
                docker.tag(layer.tag, name := remote_name(layer.tag, registry))
                try:
                    docker.push(name)
                finally:
                    docker.api.remove_image(name)
    return remote_name(plan.tag, registry)


class _Build:
    def __init__(self, plan: BuildPlan, pins: Pins, registry: str, *, fresh: bool) -> None:
        self.plan, self.pins, self.fresh, self.docker = plan, pins, fresh, Docker()
        self.registry = registry
        self.release: str = plan.stack.matrix["mock"]["debian"]

    @store.in_use()
    def run(self, layers: Sequence[ImageLayer], *, rebuild: bool) -> Built:
        tag, built = layers[-1].tag, []
        if self.fresh:
            self._close(self.plan.open_pins)
        missing = layers if rebuild else layers[self._count_present(layers) :]
        if missing:
            self._require_same_cpu()
            for patch in self.plan.patches:
                touched_files(patch)
            # Whatever cannot be reached shows now, and not after an hour of building.
            self._close([pin for layer in missing for pin in layer.open_pins])
        for layer in missing:
            with store.exclusive(layer.tag, f"Waiting for another build of {layer.name}"):
                if rebuild or not self._adopt(layer):
                    self._build(layer)
                    built.append(layer.name)
        return Built(Image.from_inspection(tag, self.docker.existing(tag)), tuple(built))

    def _adopt(self, layer: ImageLayer) -> bool:
        if image := cached_layer(self.docker, layer, self.pins):
            self.pins |= image.pins
        return image is not None

    def _count_present(self, layers: Sequence[ImageLayer]) -> int:
        """Count the layers, from the base up, that are here or in the user's registry."""
        for count in range(len(layers), 0, -1):
            layer = layers[count - 1]
            if self._adopt(layer) or (self._pull(layer) and self._adopt(layer)):
                return count
        return 0

    def _pull(self, layer: ImageLayer) -> bool:
        if not (registry := self.registry):
            return False
        try:
            self.docker.pull(name := remote_name(layer.tag, registry))
        except RegistryError as problem:
            absent = re.search("not found|manifest unknown", str(problem))
            terminal.say(f"  {registry} does not have it." if absent else f"  {problem}")
            if re.search("dial tcp|[Tt]imeout|x509", str(problem)):  # Asking for each layer would only add waits.
                self.registry = ""
            return False
        self.docker.tag(name, layer.tag)
        self.docker.api.remove_image(name)
        return True

    def _require_same_cpu(self) -> None:
        arch = self.docker.api.version()["Arch"]
        if (arch := ARCH_BY_ALIAS.get(arch, arch)) != self.plan.stack.arch:
            message = f"This Docker host runs {arch}, and the image is for {self.plan.stack.arch}."
            raise MachineError(
                error("wrong-cpu", message, fix="Build on that architecture (no NPU is needed), then --push or bundle.")
            )

    def _close(self, wanted: Sequence[UnresolvedPin]) -> None:
        for pin in wanted:
            if pin.key not in self.pins:
                self.pins[pin.key] = self._value_of(pin)
                save_pins({pin.key: self.pins[pin.key]})

    def _value_of(self, pin: UnresolvedPin) -> dict[str, Any]:
        plan, docker = self.plan, self.docker
        if pin.kind == "image":
            return bases.pin_image(docker, plan.base, fresh=self.fresh)
        if pin.kind == "mock-base":
            return bases.pin_mock_base(docker, plan.base, plan.stack, fresh=self.fresh)
        if pin.kind == "file":
            return context.resolve_file(pin)
        if pin.kind != "system":
            return context.resolve_package(plan, pin, upgrade=self.fresh)
        if not pin.wanted:
            return {"packages": []}
        base = self._base()
        with terminal.working("Choosing system packages"):
            return {
                "packages": apt.choose_for_image(
                    docker, base, apt.image_sources(docker, base, self.release), pin.wanted
                )
            }

    def _base(self) -> str:
        pins = [self.pins[pin.key] for pin in self.plan.layers[0].open_pins if pin.kind in ("image", "mock-base")]
        return bases.obtain_base(self.docker, self.plan.base, pins[0] if pins else {})

    def _build(self, layer: ImageLayer) -> None:
        plan, number = self.plan, self.plan.layers.index(layer)
        parent = plan.layers[number - 1].tag if number else self._base()
        log = paths.cache_dir() / "logs" / f"{layer.tag.replace(':', '-')}.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        builder, started = builders.choose_builder(self.docker), time.monotonic()
        with store.scratch() as folder:
            self._stage(layer, parent, folder)
            title = f"Building layer {number + 1} of {len(plan.layers)}, {layer.name}:"
            with terminal.working(title) as show, log.open("w", buffering=1, encoding="utf-8") as file:

                def output(text: str) -> None:
                    file.write(text)
                    show(terminal.printable(text.strip().rpartition("\n")[2][:60]))

                step = builders.Step(folder, parent, layer.tag, labels_for(plan, layer, self.pins), output)
                succeeded = builder(self.docker, step)
        if not succeeded:
            raise failed_layer(layer, log)
        terminal.say(f"Built {layer.tag} in {time.monotonic() - started:.0f} s")

    def _stage(self, layer: ImageLayer, parent: str, folder: Path) -> None:
        try:
            context.stage_layer(self.plan, layer, self.pins, folder)
            if layer.name == RECIPE_LAYER:
                reading = ["python", "-B", "/mnt/patch.py", "read", "--in-place"]
                stage_patches(self.plan, folder, lambda: self.docker.output_of(parent, reading, folder=folder))
            for debs in (self.pins[pin.key]["packages"] for pin in layer.open_pins if pin.kind == "system"):
                apt.stage_debs(debs, lambda: apt.image_sources(self.docker, parent, self.release), folder / "debs")
        except CairnError as problem:
            raise type(problem)(
                *(replace(f, where=f.where or f"layer {layer.name}") for f in problem.findings)
            ) from None


def failed_layer(layer: ImageLayer, log: Path) -> CairnError:
    from cairn.explain import explain_logs

    with log.open(encoding="utf-8", errors="replace") as file:
        lines = deque((line.rstrip()[:300] for line in file if line.strip() and not _BUILDX_NOISE.match(line)), 200)
    cause = next((line for line in reversed(lines) if _CAUSE.match(line)), lines[-1] if lines else "no output")
    fix = f"The full log is {log}. The layers below are kept, so the next try starts at this one."
    failure = error("build-failed", f"The build failed: {cause.strip()}", f"layer {layer.name}", fix, list(lines)[-15:])
    return CairnError(failure, *(known for known in explain_logs([log])[:1] if known.code != "unknown-failure"))
