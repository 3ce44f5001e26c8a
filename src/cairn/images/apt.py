"""System packages: apt chooses them and checks the archive's signature, and the host downloads them."""

from __future__ import annotations

import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from cairn.findings import MachineError, error
from cairn.images import settings, store
from cairn.images.docker_steps import Docker
from cairn.stack import ARCH_BY_ALIAS

Source = tuple[str, str, str]  # address, release, component
Deb = Mapping[str, Any]  # path in the archive, sha256, size

_LIST_SOURCES = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)"]
_URI = re.compile(r"^'\S*?/(pool/\S+)' \S+ (\d+) SHA256:([0-9a-f]{64})", re.MULTILINE)
_DEBIAN_RELEASES = ("bullseye", "bookworm", "trixie", "forky", "stable", "testing", "unstable", "sid")
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_DEBIAN_ARCHS = {arch: alias for alias, arch in ARCH_BY_ALIAS.items()}
_SMALLEST_SYSTEM = ("?essential", "apt", "base-passwd", "ca-certificates", "mawk", "python3", "usr-is-merged")


def _parse_sources(listing: str) -> list[Source]:
    rows = (line.split() for line in listing.splitlines())
    return list(dict.fromkeys((row[0].rstrip("/"), row[1], row[2]) for row in rows if len(row) == 3))


def _mirror(sources: Sequence[Source]) -> list[Source]:
    return [(address, *rest) for source, *rest in sources if (address := settings.mirrored(source))]  # type: ignore[misc]


def debian_sources(release: str) -> list[Source]:
    """Find Debian's archive, where this machine's own apt finds it."""
    if chosen := settings.debian_mirror():
        return [(chosen, release, "main")]
    listing = (
        subprocess.run(_LIST_SOURCES, capture_output=True, text=True, check=False).stdout
        if shutil.which("apt-get")
        else ""
    )
    known = [source for source in _parse_sources(listing) if source[1] in _DEBIAN_RELEASES and source[2] == "main"]
    known.sort(key=lambda source: not source[0].endswith("/debian"))
    if found := _mirror([(address, release, "main") for address, _, _ in known]):
        return found[:1]
    raise _no_base("this machine's apt names no Debian archive")


def _no_base(cause: str) -> MachineError:
    fix = (
        "Name a mirror of docker.io in CAIRN_MIRRORS; or install apt and debian-archive-keyring and set "
        "CAIRN_DEBIAN_MIRROR; or run with --runtime local."
    )
    return MachineError(error("no-base", f"No registry gives a base image, and {cause}.", fix=fix))


def image_sources(docker: Docker, image: str, release: str) -> list[Source]:
    """Return the archives that the image names. A bootstrapped image names none, so that no mirror enters it."""
    code, listing = docker.output_of(image, _LIST_SOURCES)
    if code:
        fix = "Use a base of the Debian or Ubuntu family, or empty `system` in your own stacks.yaml."
        raise MachineError(error("no-apt", "The base image has no apt to install system packages with.", fix=fix))
    own = _parse_sources(listing)
    return _mirror(own) if own else debian_sources(release)


def choose_for_image(docker: Docker, image: str, sources: Sequence[Source], wanted: Sequence[str]) -> list[Deb]:
    """Return what the image lacks of `wanted`. This container reads the archive's index; it is thrown away."""

    def run(folder: Path, command: list[str]) -> tuple[int, str]:
        return docker.output_of(image, command, folder=folder, env=settings.proxies(), online=True)

    return _choose(sources, wanted, run, inside=Path("/mnt"), state="/tmp", options=[])


def choose_for_bootstrap(sources: Sequence[Source], arch: str) -> list[Deb]:
    """Choose a whole small system with Python, by the host's apt, which needs no root for that."""
    if not (shutil.which("apt-get") and _KEYRING.exists()):
        raise _no_base("this machine lacks apt or Debian's keys to bootstrap one")

    def run(folder: Path, command: list[str]) -> tuple[int, str]:
        # The host's hooks and preferences stay out; its way to the network is kept.
        own = subprocess.run(["apt-config", "dump", "Acquire"], capture_output=True, text=True, check=False).stdout
        kept = [line for line in own.splitlines() if re.match(r"Acquire::(https?::|Check-)", line)]
        (folder / "apt.conf").write_text("\n".join([*kept, 'Dir::Etc::parts "-";', 'Dir::Etc::main "-";', ""]))
        environment = {**settings.tool_environment(), "APT_CONFIG": str(folder / "apt.conf")}
        answer = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        return answer.returncode, answer.stdout + answer.stderr

    options = ["Dir::State::status=/dev/null", f"Dir::Etc::trusted={_KEYRING}", "Dir::Etc::preferencesparts=-"]
    options += [f"APT::Architecture={_DEBIAN_ARCHS[arch]}", f"APT::Architectures={_DEBIAN_ARCHS[arch]}"]
    return _choose(sources, _SMALLEST_SYSTEM, run, inside=None, state=None, options=options)


def _choose(
    sources: Sequence[Source],
    wanted: Sequence[str],
    run: Callable[[Path, list[str]], tuple[int, str]],
    *,
    inside: Path | None,
    state: str | None,
    options: list[str],
) -> list[Deb]:
    with store.scratch() as folder:
        seen = inside or folder
        (folder / "sources.list").write_text("".join(f"deb {' '.join(source)}\n" for source in sources))
        options = [*options, f"Dir::Etc::sourcelist={seen}/sources.list", "Dir::Etc::sourceparts=-"]
        options += [f"Dir::State::lists={state or folder}/lists", f"Dir::Cache={state or folder}", "Debug::NoLocking=1"]
        options += ["Acquire::ForceHash=SHA256", "Acquire::Languages=none", "APT::Sandbox::User=root"]
        if bundle := settings.ca_bundle():
            shutil.copyfile(bundle, folder / "ca.pem")
            options.append(f"Acquire::https::CaInfo={seen}/ca.pem")
        apt = shlex.join(["apt-get", "-qq", *(word for option in options for word in ("-o", option))])
        lists = shlex.quote(f"{state or folder}/lists/partial")
        script = f'mkdir -p {lists} && {apt} update && {apt} install --print-uris --no-install-recommends -- "$@"'
        code, output = run(folder, ["sh", "-c", script, "sh", *wanted])
    if code:
        fix = "Check the network, or name a mirror of the archive in CAIRN_MIRRORS."
        evidence = settings.redact(output).splitlines()[-8:]
        raise MachineError(error("apt", "apt cannot choose the system packages.", fix=fix, evidence=evidence))
    return [
        {"path": unquote(path), "sha256": sha256, "size": int(size)}
        for path, size, sha256 in sorted(_URI.findall(output))
    ]


def stage_debs(debs: Sequence[Deb], sources: Callable[[], Sequence[Source]], folder: Path) -> None:
    """Put the files into `folder`. The archives are looked up only if the cache lacks one."""
    missing = any(not store.stored(deb["sha256"]).exists() for deb in debs)
    archives = list(dict.fromkeys(source[0] for source in sources())) if missing else []
    if missing and not archives:
        message = "Cannot get the system packages: CAIRN_MIRRORS turns off every archive that the base names."
        raise MachineError(error("download", message, fix="Name a mirror there."))

    def download(deb: Deb) -> store.Download:
        urls = [f"{archive}/{quote(deb['path'])}" for archive in archives]
        return store.Download(Path(deb["path"]).name, deb["sha256"], deb["size"], lambda: urls)

    try:
        store.stage([download(deb) for deb in debs], folder)
    except MachineError as problem:
        fix = "Archives drop old packages: `cairn build --upgrade` pins today's. Or name a snapshot in CAIRN_MIRRORS."
        raise MachineError(*(replace(f, fix=fix) if " 404 " in f.message else f for f in problem.findings)) from None
