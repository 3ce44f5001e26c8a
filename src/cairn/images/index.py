"""Finds files on a Python package index, through the simple API in its JSON or HTML form."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from html.parser import HTMLParser
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import requests
from packaging import tags
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from cairn.images import settings, store, web
from cairn.images.lock import Package

GLIBC_MINOR = 35  # Ubuntu 22.04, the oldest system among the bases
_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"
_SAFE_NAME = re.compile(r"\w[\w.+!-]*", re.ASCII)


@dataclass(frozen=True)
class IndexFile:
    name: str
    url: str
    sha256: str | None
    size: int | None = None


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (target := dict(attrs).get("href")):
            self.targets.append(target)


def project_files(project: str, vendor_index: str | None = None) -> tuple[IndexFile, ...]:
    """Return the project's files on the user's index, or on a vendor's (or its mirror)."""
    index = web.mirror_of(project, vendor_index) if vendor_index else settings.index_url()
    return _listing(f"{index}/{project}/", project)


@functools.cache
def _listing(url: str, project: str) -> tuple[IndexFile, ...]:
    try:
        response = web.get(url, {"Accept": _ACCEPT})
        response.raise_for_status()
        if "json" in response.headers.get("Content-Type", ""):
            found = [
                IndexFile(f["filename"], urljoin(response.url, f["url"]), f["hashes"].get("sha256"), f.get("size"))
                for f in response.json()["files"]
            ]
        else:
            links = _Links()
            links.feed(response.text)
            found = [_linked_file(urljoin(response.url, target)) for target in links.targets]
    except (requests.RequestException, KeyError, TypeError) as problem:
        raise web.unreachable(project, url, problem) from None
    return tuple(file for file in found if _SAFE_NAME.fullmatch(file.name))


def _linked_file(link: str) -> IndexFile:
    url, fragment = urldefrag(link)
    sha256 = fragment.removeprefix("sha256=") if re.fullmatch("sha256=[0-9a-f]{64}", fragment) else None
    return IndexFile(unquote(urlsplit(url).path.rpartition("/")[2]), url, sha256)


@functools.cache
def _tag_ranks(python: str, arch: str) -> dict[tags.Tag, int]:
    version = tuple(map(int, python.split(".")))
    interpreter = f"cp{python.replace('.', '')}"
    names = [f"manylinux_2_{minor}" for minor in range(GLIBC_MINOR, 4, -1)]
    platforms = [f"{name}_{arch}" for name in (*names, "manylinux2014", "manylinux2010", "manylinux1", "linux")]
    usable = [
        *tags.cpython_tags(version, [interpreter], platforms),
        *tags.compatible_tags(version, interpreter, platforms),
    ]
    return {tag: rank for rank, tag in enumerate(usable)}


def best_wheel(files: tuple[IndexFile, ...], version: str, python: str, arch: str) -> IndexFile | None:
    """Return the wheel that an installer on that Python and architecture would take."""
    ranks, choices = _tag_ranks(python, arch), []
    for file in files:
        try:
            _, found, build, wheel_tags = parse_wheel_filename(file.name)
        except ValueError:
            continue
        if found == Version(version) and (usable := [ranks[tag] for tag in wheel_tags if tag in ranks]):
            choices.append(((-min(usable), build), file))
    return max(choices, key=lambda choice: choice[0])[1] if choices else None


def sdist(files: tuple[IndexFile, ...], version: str) -> IndexFile | None:
    for file in files:
        try:
            if file.name.endswith(".tar.gz") and parse_sdist_filename(file.name)[1] == Version(version):
                return file
        except ValueError:
            continue
    return None


def sha256_of(file: IndexFile) -> str:
    """Return the hash that the index states, or else that of the file itself."""
    return file.sha256 or store.fetch_all([store.Download(file.name, None, file.size, lambda: [file.url])])[0].name


def download_of(package: Package) -> store.Download:
    def urls() -> list[str]:
        if found := [file.url for file in project_files(package.name, package.index) if file.name == package.file]:
            return found
        raise web.unreachable(str(package.file), package.index or settings.index_url(), "it does not list that file")

    return store.Download(str(package.file), package.sha256, package.size, urls)
