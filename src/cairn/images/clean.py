"""Finds the images and caches that Cairn made and that nothing is using, and removes them."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil
from docker.errors import APIError

from cairn import paths
from cairn.docker_client import docker_errors, reachable
from cairn.images.docker_steps import Docker
from cairn.images.layers import plan_build
from cairn.stack import all_stacks

_ALWAYS = ("scratch", "logs", "packages")
_COSTLY = ("downloads", "git", "conda")
_BASE = "cairn-base"
_ENVIRONMENTS = "[mr]*-*"  # the layers mock-* and recipe


@dataclass(frozen=True)
class Leftover:
    kind: Literal["image", "folder"]
    name: str  # a tag, an id or a path
    bytes: int  # that removing it frees, once all that is listed with it has gone


def find_leftovers(*, everything: bool) -> list[Leftover]:
    """Find what this Cairn would never use again, or with `everything` all that is not in use."""
    current = set() if everything else {x.tag for s in all_stacks() for x in plan_build(s, mock=True).layers}
    found: list[Leftover] = []
    if reachable():
        with docker_errors():
            found += _images(Docker(), current, everything)
    in_use, environments = _environments_in_use(), sorted(paths.cache_dir().glob(f"environments/{_ENVIRONMENTS}"))
    in_use |= {kept for folder in environments if _layer_tag(folder) in current for kept in _with_parents(folder)}
    folders = [folder for folder in environments if folder not in in_use]
    names = (*_ALWAYS, *(_COSTLY if everything else ()), *(["pythons"] if everything and not in_use else []))
    return found + folder_leftovers([*folders, *(paths.cache_dir() / name for name in names)])


def folder_leftovers(folders: Sequence[Path]) -> list[Leftover]:
    def size(folder: Path) -> int:
        return sum(Path(at, name).lstat().st_size for at, _, names in os.walk(folder) for name in names)

    return [
        Leftover("folder", str(f), size(f)) for f in folders if f.is_dir() and not f.is_symlink() and any(f.iterdir())
    ]


def _images(docker: Docker, current: set[str], everything: bool) -> Iterator[Leftover]:
    images: dict[str, dict[str, Any]] = {image["Id"]: image for image in docker.api.images(all=True)}

    def tags(image: dict[str, Any]) -> list[str]:
        return [tag for tag in image["RepoTags"] or () if tag != "<none>:<none>"]

    def unwanted(image: dict[str, Any]) -> bool:
        labels = image["Labels"] or {}
        # Images that users build on Cairn's inherit its labels, so the name must fit as well.
        names = {_BASE, f"cairn-{labels.get('cairn.layer')}"}
        ours = all(tag.partition(":")[0] in names for tag in tags(image)) and (tags(image) or "cairn.layer" in labels)
        return bool(ours and (everything or ("cairn.mock" in labels and not current.intersection(tags(image)))))

    parents = _parents(docker, images)
    kept = {container["ImageID"] for container in docker.api.containers(all=True)}
    kept |= {key for key, image in images.items() if not unwanted(image)}
    for key in list(kept):
        while key in images:
            kept.add(key := parents[key])
    for key in sorted(images.keys() - kept, key=lambda key: (-images[key]["Created"], -images[key]["Size"])):
        own = images[key]["Size"] - images.get(parents[key], {}).get("Size", 0)
        for number, name in enumerate(tags(images[key]) or [key]):
            yield Leftover("image", name, 0 if number else own)


def _parents(docker: Docker, images: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    # BuildKit, a pull and a load record no parent: there it is the image with most of the same lower layers.
    layers = {key: tuple((docker.inspect(key) or {}).get("RootFS", {}).get("Layers") or ()) for key in images}
    by_layers = {own: key for key, own in layers.items()}

    def nearest(own: tuple[str, ...]) -> str:
        return next((by_layers[own[:n]] for n in range(len(own) - 1, 0, -1) if own[:n] in by_layers), "")

    return {key: image.get("ParentId") or nearest(layers[key]) for key, image in images.items()}


def _layer_tag(environment: Path) -> str:
    with contextlib.suppress(OSError):
        return (environment / "ready").read_text()
    return ""


def _with_parents(environment: Path) -> set[Path]:
    links = "".join(path.read_text() for path in environment.glob("lib/*/site-packages/parent.pth"))
    parents = [other for other in environment.parent.glob(_ENVIRONMENTS) if f"/{other.name}/" in links]
    return {environment}.union(*map(_with_parents, parents))


def _environments_in_use() -> set[Path]:
    words = "\n".join(" ".join(process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"]))
    running = [folder for folder in paths.cache_dir().glob(f"environments/{_ENVIRONMENTS}") if f"{folder}/" in words]
    return {kept for folder in running for kept in _with_parents(folder)}


def remove(leftovers: Sequence[Leftover]) -> list[Leftover]:
    """Return those that had to stay. Nothing is forced, so Docker keeps an image that has come into use since."""
    stayed = []
    for folder in (leftover for leftover in leftovers if leftover.kind == "folder"):
        Path(folder.name, "ready").unlink(missing_ok=True)  # first, so that half an environment is never taken as whole
        shutil.rmtree(folder.name, ignore_errors=True)
        if Path(folder.name).exists():
            stayed.append(folder)
    if images := [leftover for leftover in leftovers if leftover.kind == "image"]:
        with docker_errors():
            docker = Docker()
            for image in images:
                with contextlib.suppress(APIError):
                    docker.api.remove_image(image.name)
            stayed += [image for image in images if docker.inspect(image.name)]
    return stayed
