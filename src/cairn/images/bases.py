"""Base images: pinned by digest where a registry has them, bootstrapped from Debian's packages where none does."""

from __future__ import annotations

import re
import subprocess
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from docker.utils import parse_repository_tag

from cairn import docker_client, paths, terminal
from cairn.findings import MachineError, error
from cairn.images import apt, conda, settings, store
from cairn.images.docker_steps import Docker, RegistryError
from cairn.images.lock import digest_of
from cairn.stack import Stack

_MERGED_INTO_USR = ("bin", "sbin", "lib", "lib64")
_PATH = "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def _address(name: str) -> str:
    if address := settings.mirrored(name):
        return address
    raise RegistryError(
        error("registry", f"Cannot pull {name}: CAIRN_MIRRORS turns it off.", fix="Name a mirror there.")
    )


def pin_image(docker: Docker, name: str, *, fresh: bool) -> dict[str, Any]:
    """Return the digest that the name has: that of a copy on this machine unless `fresh`, else the registry's.

    An image that came from no registry has no digest, and is pinned by its id; in the containerd store the two are one.
    """
    image, known_as = docker.inspect(name), name
    if image is None or (fresh and image["RepoDigests"]):
        try:
            docker.pull(address := _address(name))
            image, known_as = docker.existing(address), address
        except RegistryError as problem:
            # The containerd store gives every image a digest, so only the registry can tell that it never had it.
            absent = re.search("not found|does not exist|manifest unknown", str(problem))
            if not (image and absent and docker_client.uses_containerd_store(docker.client.info())):
                raise
            terminal.say(f"No registry has {name}, so the copy on this machine is pinned.")
    repository = re.sub(r"^docker\.io/(library/)?", "", parse_repository_tag(known_as)[0])
    digests = [entry.partition("@")[2] for entry in image["RepoDigests"] or () if entry.startswith(f"{repository}@")]
    return {"digest": digests[0]} if digests else {"id": image["Id"]}


def pin_mock_base(docker: Docker, name: str, stack: Stack, *, fresh: bool) -> dict[str, Any]:
    try:
        return pin_image(docker, name, fresh=fresh)
    except RegistryError:
        terminal.say(f"No registry gives {name}, so the base is made from Debian's packages.")
    release, python = stack.matrix["mock"]["debian"], stack.mock_python
    with terminal.working("Reading Debian's package index"):
        debs = apt.choose_for_bootstrap(apt.debian_sources(release), stack.arch)
    if any(f"/python{python}_" in deb["path"] for deb in debs):
        return {"debian": release, "packages": debs}
    with terminal.working(f"Choosing Python {python} from conda-forge"):
        return {"debian": release, "packages": debs, "conda": conda.choose_python(python)}


def obtain_base(docker: Docker, name: str, pin: Mapping[str, Any]) -> str:
    """Return a local tag of the pinned image, which any builder can start from with no network."""
    if "debian" in pin:
        return _bootstrapped(docker, pin)
    tag = f"cairn-base:{digest_of(pin or name)[:12]}"
    if docker.inspect(tag):
        return tag
    if "id" in pin:
        if not docker.inspect(source := pin["id"]):
            message = f"The base {name} is pinned to image {source[:19]}, which is not on this machine."
            raise MachineError(
                error("no-base", message, "cairn.lock", "Load that image, or pin today's with --upgrade.")
            )
    else:
        source = f"{parse_repository_tag(name)[0]}@{pin['digest']}" if pin else name
        if not docker.inspect(source) and not docker.inspect(source := _address(source)):
            docker.pull(source)
    docker.tag(source, tag)
    return tag


def _bootstrapped(docker: Docker, pin: Mapping[str, Any]) -> str:
    script = (paths.IMAGES / "common" / "debian.sh").read_text()
    tag = f"cairn-base:{digest_of([pin, script])[:12]}"
    with store.exclusive(tag, "Waiting for another build of the base"):
        if docker.inspect(tag):
            return tag
        with store.scratch() as folder:
            apt.stage_debs(pin["packages"], lambda: apt.debian_sources(pin["debian"]), folder)
            with terminal.working(f"Bootstrapping Debian {pin['debian']}"):
                _unpack(sorted(folder.glob("*.deb")), folder / "root.tar")
                if "conda" in pin:
                    conda.add_python(pin["conda"], folder / "root.tar")
                _install(docker, folder, script, tag)
    return tag


def _install(docker: Docker, folder: Path, script: str, tag: str) -> None:
    unpacked = f"{tag}-unpacked"
    docker.api.import_image_from_file(str(folder / "root.tar"), *parse_repository_tag(unpacked), changes=[_PATH])
    try:
        with docker.container(unpacked, ["sh", "-c", script], folder, {}) as container:
            if docker.exit_code(container):
                evidence = docker.api.logs(container).decode(errors="replace").splitlines()[-15:]
                fix = "Name a mirror of docker.io in CAIRN_MIRRORS, or run with --runtime local."
                raise MachineError(error("no-base", "Debian's packages do not install.", fix=fix, evidence=evidence))
            # Exported and not committed, so that the unpacked copy does not stay below it.
            docker.api.import_image_from_data(docker.api.export(container), *parse_repository_tag(tag), changes=[_PATH])
    finally:
        docker.api.remove_image(unpacked)


def _in_usr(name: str) -> str:
    return re.sub(rf"^\./({'|'.join(_MERGED_INTO_USR)})(?=/|$)", r"./usr/\1", name)


def _unpack(debs: Sequence[Path], target: Path) -> None:
    """Pack the files of all packages as one archive. Nothing is written out on the host, so this needs no root."""
    seen: set[str] = set()
    with tarfile.open(target, "w") as root:
        for name in _MERGED_INTO_USR:
            link = tarfile.TarInfo(f"./{name}")
            link.type, link.linkname = tarfile.SYMTYPE, f"usr/{name}"
            root.addfile(link)
        root.addfile(tarfile.TarInfo("./var/lib/dpkg/status"))
        for deb in debs:
            with (
                subprocess.Popen(["dpkg-deb", "--fsys-tarfile", deb], stdout=subprocess.PIPE) as unpacker,
                tarfile.open(fileobj=unpacker.stdout, mode="r|") as files,
            ):
                for member in files:
                    if member.isreg() and re.match(r"\./usr/share/(doc|info|locale|man)/", member.name):
                        continue
                    content = files.extractfile(member) if member.isreg() else None
                    member.name = _in_usr(member.name)
                    member.linkname = _in_usr(member.linkname) if member.islnk() else member.linkname
                    if member.name not in seen:  # Folders are in many packages, and Docker refuses a path twice.
                        seen.add(member.name)
                        root.addfile(member, content)
