"""A run's folder, and the lock that says whether a Cairn process is looking after it."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
import secrets
import shutil
import socket
import time
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import IO

from cairn.files import parse_yaml, read_text, write_atomically
from cairn.findings import Finding, InputError, did_you_mean, error, warning
from cairn.places import NODE_PACKAGE, data_root
from cairn.recipe import Overrides, Recipe, recipe_from_document
from cairn.runs.record import Record, RunOptions, read_record
from cairn.stack import Stack

RECORD, RECIPE, LOG, METRICS = "run.json", "recipe.yaml", "run.log", "metrics.jsonl"
_LOCK, _BALLAST = ".supervisor", ".ballast"
_BALLAST_BYTES = 1 << 20


@dataclass
class Run:
    folder: Path
    record: Record
    lock: IO[str] | None = None

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    def log(self, rank: int = 0) -> Path:
        return self.folder / (f"node{rank}.log" if rank else LOG)

    def logs(self) -> list[Path]:
        """The head's log, then the other nodes'."""
        nodes = max((len(attempt.engines) for attempt in self.record.attempts), default=1)
        return [self.log(rank) for rank in range(nodes) if self.log(rank).exists()]

    def root(self, chosen: str | None = None) -> Path:
        """The data root: the chosen one, else the one that the run lies in."""
        return self.folder.parent.parent if self.folder.parent.name == "runs" and not chosen else data_root(chosen)

    def recipe(self, folder: Path | None = None, overrides: Overrides | None = None) -> Recipe:
        """The full-size recipe, from the record alone. Its reward file is put into `folder`, by default the run's."""
        folder = folder or self.folder
        document = parse_yaml(self.record.recipe, str(self.folder / RECIPE))
        if self.record.reward_source is not None:
            reward = folder / Path(document.data["reward"]["file"]).name
            if not reward.exists():
                write_atomically(reward, self.record.reward_source.encode(errors="surrogateescape"))
        recipe = recipe_from_document(document, folder / RECIPE, overrides)
        flagged = {key: place for key, place in recipe.origins.items() if recipe.from_command_line(key)}
        return replace(recipe, name=self.record.name, origins={**self.record.origins, **flagged})

    def metrics(self) -> dict[int, dict[str, float]]:
        """By step, over all attempts."""
        from cairn.metrics import read_metrics
        from cairn.runs.steps import collect_metrics

        stored = self.folder / METRICS
        if self.record.status == "running" or not stored.exists():
            return collect_metrics(self)
        return read_metrics(stored) if stored.stat().st_size else {}

    def store_metrics(self, metrics: dict[int, dict[str, float]]) -> None:
        lines = (json.dumps({"step": step, "data": data}) + "\n" for step, data in metrics.items())
        write_atomically(self.folder / METRICS, "".join(lines))

    def write_recipe(self) -> None:
        write_atomically(self.folder / RECIPE, self.record.recipe)

    def save(self) -> None:
        write_atomically(self.folder / RECORD, self.record.to_text())

    def reload(self) -> None:
        self.record = read_record(self.folder / RECORD)

    def furnish(self) -> None:
        """What an attempt needs in the folder."""
        for name in ("work", "home", "checkpoints"):
            (self.folder / name).mkdir(exist_ok=True)
        # Without this file Ray asks cloud metadata addresses, even with usage statistics off.
        (self.folder / "home/ray_bootstrap_config.yaml").write_text("{}\n")
        (self.folder / NODE_PACKAGE.name).mkdir(exist_ok=True)
        shutil.copyfile(NODE_PACKAGE / "__main__.py", self.folder / NODE_PACKAGE.name / "__main__.py")
        self.log().touch()
        # Random, so that no file system compresses it away. Dropping it makes room for the last record.
        (self.folder / _BALLAST).write_bytes(os.urandom(_BALLAST_BYTES))

    def drop_ballast(self) -> None:
        (self.folder / _BALLAST).unlink(missing_ok=True)

    def claim(self, patience: float = 0.1) -> bool:
        """Become the one process that looks after this run. The kernel frees the claim when its holder dies."""
        lock, deadline = (self.folder / _LOCK).open("r+" if (self.folder / _LOCK).exists() else "w+"), time.monotonic()
        while True:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self.hold(lock)
                return True
            # Others take the lock for an instant just to see whether it is free.
            if time.monotonic() - deadline > patience:
                lock.close()
                return False
            time.sleep(0.02)

    def hold(self, lock: IO[str]) -> None:
        self.lock = lock
        self.name_supervisor(os.getpid())

    def name_supervisor(self, pid: int) -> None:
        if self.lock:
            os.pwrite(self.lock.fileno(), f"{pid:<12}".encode(), 0)

    def supervisor(self) -> int | None:
        """The process that last claimed the run."""
        text = read_text(self.folder / _LOCK).strip()
        return int(text) if text.isdigit() else None

    def release(self) -> None:
        if self.lock:
            self.lock.close()
            self.lock = None


def create_run(root: Path, recipe: Recipe, stack: Stack, options: RunOptions) -> Run:
    """A claimed run. Its folder appears with its record already in it."""
    label = re.sub(r"[^A-Za-z0-9_]+", "-", recipe.name).strip("-")[:40] or "run"
    run_id = f"{datetime.now():%Y%m%d-%H%M%S}-{label}{'-mock' * options.mock}-{secrets.token_hex(2)}"
    record = Record(run_id, recipe.name, options.mock, "", {}, options, {}, socket.gethostname())
    record.set_recipe(recipe, stack)
    if recipe.reward:
        record.reward_source = recipe.reward.file.read_bytes().decode(errors="surrogateescape")
    run = Run(root / "runs" / f".{run_id}", record)
    run.folder.mkdir(parents=True)
    try:
        run.claim()
        run.write_recipe()
        run.furnish()
        run.save()
        run.folder = run.folder.rename(root / "runs" / run_id)
    except BaseException:
        shutil.rmtree(run.folder, ignore_errors=True)
        raise
    return run


def open_run(folder: Path) -> Run:
    return Run(folder.resolve(), read_record(folder / RECORD))


def run_folders(root: Path) -> list[Path]:
    """Oldest first."""
    folders = [path.parent for path in (root / "runs").glob(f"[!.]*/{RECORD}")]
    # An id begins with its second of birth; recipe.yaml tells runs of the same second apart.
    return sorted(folders, key=lambda folder: (folder.name[:15], _modified(folder / RECIPE)))


def _modified(path: Path) -> float:
    return path.stat().st_mtime if path.exists() else 0.0


def locate_run(name: str | Path, root: Path) -> Path:
    """The folder that a path, an id or `last` stands for."""
    given = Path(name).expanduser()
    for folder in (given, given.parent if given.name == RECORD else given, root / "runs" / given):
        if (folder / RECORD).is_file():
            return folder
    folders = run_folders(root)
    if str(name) == "last" and folders:
        return folders[-1]
    fix = did_you_mean(str(name), (folder.name for folder in folders))
    fix = fix or "`cairn runs` lists the runs; --data-path names another root."
    raise InputError(error("no-run", f"There is no run {name} in {root / 'runs'}.", fix=fix))


def open_runs(root: Path) -> tuple[list[Run], list[Finding]]:
    """Every run under a root, and a warning for each folder that cannot be read."""
    runs, findings = [], []
    for folder in run_folders(root):
        try:
            runs.append(open_run(folder))
        except InputError as fault:
            findings += [warning(f.code, f.message, f.where, f.fix) for f in fault.findings]
    return runs, findings
