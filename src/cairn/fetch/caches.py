"""Copies that the hubs' own tools have left on this machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cairn.fetch.hubs import Kind
from cairn.paths import expand_home


@dataclass(frozen=True)
class Cached:
    hub: str
    revision: str
    folder: Path


def _setting(name: str, default: str | Path) -> Path:
    return expand_home(os.path.expandvars(os.environ.get(name) or default)).absolute()


def cached_copies(repo: str, kind: Kind, revision: str | None, root: Path) -> list[Cached]:
    """Return snapshots of a repository at `revision`, or at its main branch. Some may be incomplete."""
    return [copy for copy in _candidates(repo, kind, revision, root) if os.access(copy.folder, os.R_OK | os.X_OK)]


def _candidates(repo: str, kind: Kind, revision: str | None, root: Path) -> Iterator[Cached]:
    home = _setting("HF_HOME", _setting("XDG_CACHE_HOME", "~/.cache") / "huggingface")
    flat = repo.replace("/", "--")
    hub_cache = _setting("HF_HUB_CACHE", _setting("HUGGINGFACE_HUB_CACHE", home / "hub"))
    for cache in (hub_cache, root / "cache/huggingface/hub"):
        own = cache / f"{kind}s--{flat}"
        try:
            commit = (own / "refs" / (revision or "main")).read_text().strip()
        except (OSError, ValueError):
            commit = revision or ""
        if commit:
            yield Cached("huggingface", commit, own / "snapshots" / commit)
    cache, branch = _setting("MODELSCOPE_CACHE", "~/.cache/modelscope"), revision or "master"
    for base in (cache, cache / "hub"):
        yield Cached("modelscope", branch, base / f"{kind}s" / flat / "snapshots" / branch)
        if branch == "master":  # the layout before ModelScope 1.38
            yield Cached("modelscope", branch, base / f"{kind}s" / repo.replace(".", "___"))
