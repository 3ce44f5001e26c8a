"""Git sources: fetched by commit into the cache, and written out with their submodules and patches."""

from __future__ import annotations

import glob
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urljoin

from cairn import paths, terminal
from cairn.findings import CairnError, MachineError, error
from cairn.images import settings, store, web
from cairn.images.lock import digest_of

# The user's own settings stay in force, for proxies and credentials, but may not change a byte of the files.
_FIXED = ("core.autocrlf=false", "core.eol=lf", "core.symlinks=true", "core.attributesFile=/dev/null")
_PATIENCE = ("http.lowSpeedLimit=1", "http.lowSpeedTime=120")
_NAMING_A_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


def _cache() -> Path:
    return paths.cache_dir() / "git"


def _git(folder: Path, *words: str, data: bytes = b"", **extra: str) -> subprocess.CompletedProcess[bytes]:
    options = [part for setting in (*_FIXED, *_PATIENCE) for part in ("-c", setting)]
    environment = {k: v for k, v in settings.tool_environment().items() if k not in _NAMING_A_REPOSITORY}
    # Inside somebody's checkout, `git apply` would skip the patch without a word.
    environment |= {"GIT_CEILING_DIRECTORIES": str(folder.resolve().parent), "GIT_LFS_SKIP_SMUDGE": "1", **extra}
    if folder.parent == _cache():  # With safe.bareRepository, git uses only a bare repository that is named.
        options.append("--git-dir=.")
    try:
        command = ["git", *options, *words]
        return subprocess.run(command, cwd=folder, env=environment, input=data, capture_output=True, check=False)
    except FileNotFoundError:
        raise MachineError(
            error("no-git", "Git sources and patches need git, which is missing.", fix="Install git.")
        ) from None


def _complaint(answer: subprocess.CompletedProcess[bytes]) -> list[str]:
    return settings.redact(answer.stderr.decode(errors="replace")).strip().splitlines()[-8:]


def commit_of(url: str, ref: str) -> str:
    address = web.mirror_of(ref, url)
    names = (f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", ref)  # the last for HEAD
    answer = _git(Path("/"), "ls-remote", "--", address, *names)
    if answer.returncode:
        raise web.unreachable(ref, address, " ".join(_complaint(answer)[:1]))
    commits = {name: commit for commit, name in map(str.split, answer.stdout.decode().splitlines())}
    for name in names:
        if name in commits:
            return commits[name]
    raise CairnError(error("git-source", f"{url} has no tag or branch {ref}.", fix="Correct the ref in stacks.yaml."))


def commit_if_reachable(url: str, ref: str) -> str | None:
    try:
        return commit_of(url, ref)
    except MachineError:
        return None


def _repository(url: str, commit: str) -> Path:
    folder = _cache() / digest_of(url)[:16]
    with store.exclusive(url):
        folder.mkdir(parents=True, exist_ok=True)
        _git(folder, "init", "--bare", "--quiet", GIT_DEFAULT_HASH="sha1")  # as the commits of stacks.yaml are
        # The ref is made last, so it marks a fetch that ended.
        if _git(folder, "rev-parse", "--verify", f"refs/cairn/{commit}").returncode:
            _fetch(folder, web.mirror_of(f"commit {commit}", url), commit)
    return folder


def _fetch(folder: Path, address: str, commit: str) -> None:
    with terminal.working(f"Fetching {settings.redact(address)} at {commit[:8]}"):
        answer = _git(folder, "fetch", "--no-tags", "--depth=1", "--", address, commit)
        if answer.returncode:  # Some servers give out only what a ref names.
            whole = ["--unshallow"] if (folder / "shallow").exists() else []
            answer = _git(
                folder, "fetch", *whole, "--", address, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"
            )
    if answer.returncode:
        raise web.unreachable(f"commit {commit[:8]}", address, " ".join(_complaint(answer)[:1]))
    if _git(folder, "update-ref", f"refs/cairn/{commit}", f"{commit}^{{commit}}").returncode:
        message = f"{settings.redact(address)} does not have commit {commit}."
        raise CairnError(error("git-source", message, fix="If it is a mirror, update it; else correct stacks.yaml."))


def export(url: str, commit: str, target: Path) -> None:
    """Write the commit's files, with each submodule at the commit that it records."""
    repository = _repository(url, commit)
    target.mkdir(parents=True, exist_ok=True)
    index = target.parent / f".index-{os.getpid()}"
    answer = _git(repository, f"--work-tree={target}", "read-tree", "--reset", "-u", commit, GIT_INDEX_FILE=str(index))
    index.unlink(missing_ok=True)
    if answer.returncode:
        message = f"Commit {commit} of {url} cannot be checked out."
        raise CairnError(error("git-source", message, fix=f"Delete {repository}.", evidence=_complaint(answer)))
    listed = _git(repository, "config", "--blob", f"{commit}:.gitmodules", "--list").stdout.decode()
    modules = dict(re.findall(r"^(submodule\..+?\.(?:path|url))=(.*)$", listed, re.MULTILINE))
    urls = {
        path: modules.get(f"{key.removesuffix('path')}url", "") for key, path in modules.items() if key.endswith("path")
    }
    tree = _git(repository, "ls-tree", "-r", "-z", commit).stdout.decode(errors="replace")
    for pinned, path in re.findall(r"160000 commit ([0-9a-f]+)\t([^\0]+)", tree):
        if address := urls.get(path):
            export(urljoin(f"{url}/", address) if address.startswith(".") else address, pinned, target / path)


def apply_patch(patch: Mapping[str, str], name: str, tree: Path) -> None:
    """Apply a patch file, taken from a commit of another repository, to the source of `name`."""
    origin = f"{patch['path']} at {patch['commit'][:8]} of {patch['git']}"
    answer = _git(_repository(patch["git"], patch["commit"]), "cat-file", "blob", f"{patch['commit']}:{patch['path']}")
    if not answer.returncode:
        answer = _git(tree, "apply", "--whitespace=nowarn", "-", data=answer.stdout)
    if answer.returncode:
        fix = "In stacks.yaml, name a commit whose patch fits this source; then run `cairn lock`."
        raise CairnError(
            error("patch", f"The patch {origin} does not apply to {name}.", fix=fix, evidence=_complaint(answer))
        )


def files_of_patch(patch: bytes) -> tuple[list[str], list[str]]:
    """Return the files that a patch touches, under their old and new names, and what git says against it."""
    with tempfile.TemporaryDirectory() as folder:
        answers = [_git(Path(folder), "apply", "--numstat", "-z", *way, "-", data=patch) for way in ((), ("-R",))]
    entries = [entry for answer in answers for entry in answer.stdout.decode(errors="replace").split("\0") if entry]
    return list(dict.fromkeys(entry.split("\t", 2)[-1] for entry in entries)), _complaint(answers[0])


def apply_text(patch: bytes, tree: Path, without: Sequence[str]) -> list[str]:
    """Apply a patch to all files but those in `without`. Return git's complaint, or nothing."""
    excluded = [f"--exclude={glob.escape(name)}" for name in without]
    answer = _git(tree, "apply", "--whitespace=nowarn", *excluded, "-", data=patch)
    return _complaint(answer) if answer.returncode else []
