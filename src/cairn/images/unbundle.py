"""Verifies every byte of a bundle, and only then hands its images to Docker."""

from __future__ import annotations

import hashlib
import io
import json
import os
import posixpath
import re
import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from cairn import terminal
from cairn.docker_client import docker_errors
from cairn.files import check_output, decode, parse_yaml, write_output
from cairn.findings import Finding, InputError, error, warning
from cairn.images.bundle import CHECKSUMS, END, IMAGES, MANIFEST, checksums_text, header, padding
from cairn.images.docker_steps import Docker
from cairn.images.layers import plan_build
from cairn.images.pins import PINS_FILE, agrees, read_pins, save_pins
from cairn.stack import all_stacks, host_arch
from cairn.stack.documents import checked
from cairn.stack.stack import image_chips

_REQUIRED = {MANIFEST, "lock.json", PINS_FILE, IMAGES, CHECKSUMS}
_OPTIONAL = {"sbom.cdx.json", "sbom-mock.cdx.json"}
_MOST_ENTRIES = 4096  # of a bundle, and of the archive of images in it
_LARGEST_TEXT = 8 << 20
_OUR_TAG = re.compile(r"cairn-[a-z-]+:[\w.-]+")
_STRANGE_ENTRY = "it holds an entry that Docker does not write"


class _Refused(Exception):
    pass


@dataclass(frozen=True)
class _Entry:
    info: tarfile.TarInfo
    start: int  # of its content, in the bundle

    def chunks(self, file: BinaryIO) -> Iterator[bytes]:
        for offset in range(0, self.info.size, 1 << 20):
            yield os.pread(file.fileno(), min(1 << 20, self.info.size - offset), self.start + offset)

    def text(self, file: BinaryIO) -> bytes:
        if self.info.size > _LARGEST_TEXT:
            raise _Refused(f"its {self.info.name} is larger than {_LARGEST_TEXT >> 20} MiB")
        return b"".join(self.chunks(file))


def load_bundle(path: Path, out: Path | None, *, load: bool) -> tuple[dict[str, Any], list[Finding]]:
    """Return the manifest, and warnings about what will not find these images by itself."""
    if not path.is_file():
        raise InputError(error("unreadable", "There is no such file.", str(path), "Name a file from `cairn bundle`."))
    with path.open("rb") as file:
        try:
            entries = _verify(file)
            texts = {name: entry.text(file) for name, entry in entries.items() if name not in (IMAGES, CHECKSUMS)}
            manifest = _document(texts, MANIFEST, "bundle", path)
            pins = _document(texts, PINS_FILE, "pins", path)["pins"]
            _verify_images(file, entries[IMAGES], manifest)
        except _Refused as reason:
            fix = "Nothing was loaded. Copy the file again, in binary mode, or make it anew with `cairn bundle`."
            raise InputError(error("bad-bundle", f"The bundle is refused: {reason}.", str(path), fix)) from None
        kept = {out / name: text for name, text in texts.items() if name != PINS_FILE} if out else {}
        for target, text in kept.items():
            check_output(target, text)
        notes = _mismatches(manifest, pins)
        if load:
            with docker_errors(), terminal.working("Loading the images"):
                Docker().load(entries[IMAGES].chunks(file))
            save_pins(pins | read_pins())
    for target, text in kept.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        write_output(target, text)
    return manifest, notes


def _document(texts: Mapping[str, bytes], name: str, schema: str, path: Path) -> dict[str, Any]:
    where = f"{path}:{name}"
    return dict(checked(parse_yaml(decode(texts[name], where), where), schema))


def _leaves(name: str) -> bool:
    return name.startswith("/") or ".." in name.replace("\\", "/").split("/")


def _large_size(extension: bytes, info: tarfile.TarInfo) -> int:
    # A header cannot hold the size of a layer of 8 GiB or more, so Docker puts an extended one before it.
    record = re.fullmatch(rb"%d size=([0-9]{1,18})\n" % len(extension), extension)
    if not (record and info.isreg()):
        raise _Refused(_STRANGE_ENTRY)
    return int(record[1])


def _entries(file: BinaryIO, start: int, end: int) -> list[_Entry]:
    """Read the raw headers. tarfile would obey extended ones, which may be huge or rename an entry."""
    entries: list[_Entry] = []
    while (block := os.pread(file.fileno(), tarfile.BLOCKSIZE, start)) != bytes(tarfile.BLOCKSIZE):
        try:
            info = tarfile.TarInfo.frombuf(block, "utf-8", "replace")
        except tarfile.HeaderError:
            damage = "it is cut off" if len(block) < tarfile.BLOCKSIZE else "it has been altered"
            raise _Refused(damage if start else "it is not a bundle, or its start has been altered") from None
        if _leaves(info.name):
            raise _Refused(f"the path {info.name} leads outside its folder")
        target = posixpath.normpath(posixpath.join(posixpath.dirname(info.name) if info.issym() else "", info.linkname))
        if (info.issym() or info.islnk()) and _leaves(target):
            raise _Refused(f"the link {info.name} leads outside its folder")
        if entries and entries[-1].info.type == tarfile.XHDTYPE:
            info.size = _large_size(entries[-1].text(file), info)
        if info.size and (info.isdir() or info.issym()):  # Docker would read on at another place
            raise _Refused(_STRANGE_ENTRY)
        entries.append(_Entry(info, start + tarfile.BLOCKSIZE))
        start += tarfile.BLOCKSIZE + info.size + len(padding(info.size))
        if info.size < 0 or start > end:
            raise _Refused("it is cut off")
        if len(entries) > _MOST_ENTRIES:
            raise _Refused(f"it has more than {_MOST_ENTRIES} entries")
    return entries


def _verify(file: BinaryIO) -> dict[str, _Entry]:
    size = file.seek(0, io.SEEK_END)
    listed = _entries(file, 0, size)
    entries = {entry.info.name: entry for entry in listed}
    if len(entries) != len(listed) or not _REQUIRED <= entries.keys() <= _REQUIRED | _OPTIONAL:
        raise _Refused("it does not hold the files of a bundle")
    sums = {}
    with terminal.working("Verifying the bundle") as show:
        for name, entry in entries.items():
            tail = padding(entry.info.size) + (END if entry is listed[-1] else b"")
            after = entry.start + entry.info.size
            if entry is listed[-1] and size != after + len(tail):
                raise _Refused("it is cut off" if size < after + len(tail) else "something has been added to it")
            frame = os.pread(file.fileno(), tarfile.BLOCKSIZE, entry.start - tarfile.BLOCKSIZE)
            if frame + os.pread(file.fileno(), len(tail), after) != header(name, entry.info.size) + tail:
                raise _Refused("it has been altered or packed again")
            digest = hashlib.sha256()
            for megabytes, chunk in enumerate(entry.chunks(file)):
                digest.update(chunk)
                show(f"{megabytes * 100 // (1 + (size >> 20))}%")
            sums[name] = digest.hexdigest()
    del sums[CHECKSUMS]
    if (stated := entries[CHECKSUMS].text(file)) != checksums_text(sums):
        wrong = next((name for name in sums if checksums_text({name: sums[name]}) not in stated), CHECKSUMS)
        raise _Refused(f"{wrong} does not match its checksum")
    return entries


def _verify_images(file: BinaryIO, archive: _Entry, manifest: Mapping[str, Any]) -> None:
    """Refuse images that would write outside Docker's folder, or take the name of one that is not Cairn's."""
    entries = _entries(file, archive.start, archive.start + archive.info.size)
    if not all(e.info.isreg() or e.info.isdir() or e.info.issym() or e.info.type == tarfile.XHDTYPE for e in entries):
        raise _Refused(_STRANGE_ENTRY)

    def documents(name: str) -> list[Any]:
        return [json.loads(entry.text(file)) for entry in entries if posixpath.normpath(entry.info.name) == name]

    try:
        (images,) = documents("manifest.json")
        tags = {tag for image in images for tag in image["RepoTags"] or ()}
        outside = [name for image in images for name in (image["Config"], *image["Layers"]) if _leaves(name)]
        names = [*tags, *(name for index in documents("index.json") for name in _oci_names(index))]
        foreign = [tag for tag in names if not _OUR_TAG.fullmatch(tag)]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise _Refused("its images have no readable list") from None
    if outside:
        raise _Refused(f"the path {outside[0]} leads outside its folder")
    if foreign:
        raise _Refused(f"it would replace the image {foreign[0]}")
    if missing := [image["tag"] for image in manifest["images"] if image["tag"] not in tags]:
        raise _Refused(f"it lacks the image {missing[0]}")


def _oci_names(index: Mapping[str, Any]) -> Iterator[str]:
    """List the names in the OCI index, by which Docker's containerd store loads images."""
    for notes in (image.get("annotations") or {} for image in index["manifests"] or ()):
        if name := notes.get("io.containerd.image.name") or notes.get("org.opencontainers.image.ref.name"):
            yield name.removeprefix("docker.io/library/")


def _mismatches(manifest: Mapping[str, Any], pins: dict[str, Any]) -> list[Finding]:
    if manifest["arch"] != host_arch():
        message = f"The images are for {manifest['arch']}, and this machine is {host_arch()}."
        return [warning("bundle-cpu", message, fix="Make the bundle on a machine with this CPU.")]
    notes = []
    if not agrees(pins, read_pins()):
        message = "This folder's pins differ from the bundle's, so a run from here would build again."
        notes.append(warning("bundle-pins", message, PINS_FILE, f"Move {PINS_FILE} aside, or run from another folder."))
    stacks = [s for chip in image_chips(all_stacks()[0].matrix) for s in all_stacks(chip) if s.id == manifest["stack"]]
    for image in manifest["images"]:
        if not image["stand_in"] and all(plan_build(stack, image["mock"]).tag != image["tag"] for stack in stacks):
            message = f"This Cairn would not choose {image['tag']}: it has another version, lock or base."
            fix = f"Install the Cairn that made the bundle ({manifest['cairn']}), or run with --image {image['tag']}."
            notes.append(warning("bundle-version", message, fix=fix))
    return notes
