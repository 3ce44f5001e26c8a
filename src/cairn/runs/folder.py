"""A run's folder, the lock that says whether a Cairn process is looking after it, and finding it."""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from cairn.files import parse_yaml, read_text, write_atomically
from cairn.files.locks import is_locked, try_lock
from cairn.findings import Finding, InputError, did_you_mean, error, warning
from cairn.host.claims import WAITING
from cairn.paths import RUN_RECORD, SUPERVISOR_LOCK, data_root, expand_home
from cairn.recipe import Overrides, Recipe, recorded_recipe
from cairn.runs.record import Record, read_record, settings_text

if TYPE_CHECKING:
    from cairn.trainers.base import Checkpoint, Trainer

RECIPE, LOG, METRICS = "recipe.yaml", "run.log", "metrics.jsonl"
_BALLAST, _BALLAST_BYTES = ".ballast", 1 << 20
_SHORTEST_PART = 3  # of an id
_MOST_CHOICES, _MOST_SUGGESTED_FROM = 16, 500
_CLOCK_SKEW_SECONDS = 3600  # between the machine that wrote a record and the file server


@dataclass
class Run:
    folder: Path
    record: Record
    lock: IO[str] | None = None
    former_paths: list[Path] = field(default_factory=list)  # links that stand in for it while an attempt runs

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def short_name(self) -> str:
        """Return what to call the run in a command. A sweep's runs share their name."""
        return self.record.options.name if self.record.options.name and not self.record.sweep else self.id

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def trainer(self) -> Trainer:
        from cairn.trainers import trainer_for

        return trainer_for(self.record.stack["trainer"])

    def complete_checkpoints(self) -> dict[int, Checkpoint]:
        return {checkpoint.step: checkpoint for checkpoint in self.trainer.checkpoints(self.checkpoints)}

    @property
    def is_supervised(self) -> bool:
        return is_locked(self.folder / SUPERVISOR_LOCK)

    @property
    def is_waiting(self) -> bool:
        return is_locked(self.folder / WAITING)

    @property
    def has_waited(self) -> bool:
        return (self.folder / WAITING).exists()

    @property
    def waiting_host(self) -> str:
        return read_text(self.folder / WAITING)

    def log(self, rank: int = 0) -> Path:
        return self.folder / (f"node{rank}.log" if rank else LOG)

    def logs(self) -> list[Path]:
        nodes = max((len(attempt.engines) for attempt in self.record.attempts), default=1)
        return [self.log(rank) for rank in range(nodes) if self.log(rank).exists()]

    def root(self, chosen: str | None = None) -> Path:
        return self.folder.parent.parent if self.folder.parent.name == "runs" and not chosen else data_root(chosen)

    def recipe_document(self) -> dict[str, Any]:
        return dict(parse_yaml(self.record.recipe, str(self.folder / RECIPE)).data)

    def recipe(self, folder: Path | None = None, overrides: Overrides | None = None) -> Recipe:
        """Read the full-size recipe from the record. Its reward file goes into `folder`, by default the run's."""
        folder = folder or self.folder
        document = parse_yaml(self.record.recipe, str(self.folder / RECIPE))
        match document.data:
            case {"reward": {"file": str(file)}} if self.record.reward_source is not None:
                self.restore_reward(folder / Path(file).name)
        record = self.record
        recipe = recorded_recipe(document, self.folder / RECIPE, record.origins, record.precedence, overrides)
        if recipe.reward and record.reward_source is not None:
            recipe = replace(recipe, reward=replace(recipe.reward, file=folder / recipe.reward.file.name))
        return replace(recipe, name=record.name)

    def restore_reward(self, file: Path) -> None:
        if not file.exists():
            write_atomically(file, str(self.record.reward_source).encode(errors="surrogateescape"))

    def write_recipe(self) -> None:
        write_atomically(self.folder / RECIPE, self.record.recipe)

    def save(self) -> None:
        self.follow_rename()
        write_atomically(self.folder / RUN_RECORD, self.record.to_text())

    def reload(self) -> None:
        self.record = read_record(self.folder / RUN_RECORD)

    def create_layout(self) -> None:
        from cairn.plan.run_folder import run_folder_layout

        for name, content in run_folder_layout(node_program=True).items():
            if content is None:
                (self.folder / name).mkdir(exist_ok=True)
            else:
                (self.folder / name).write_bytes(content)
        self.log().touch()
        # Random, so that no file system compresses it away. Dropping it makes room for the last record.
        (self.folder / _BALLAST).write_bytes(os.urandom(_BALLAST_BYTES))

    def drop_ballast(self) -> None:
        (self.folder / _BALLAST).unlink(missing_ok=True)

    def claim(self, patience: float = 0.1) -> bool:
        """Become the one process that looks after this run. The kernel frees the claim when its holder dies."""
        path, deadline = self.folder / SUPERVISOR_LOCK, time.monotonic() + patience
        lock = path.open("r+" if path.exists() else "w+")
        while not try_lock(lock):
            # Others take the lock for an instant just to see whether it is free.
            if time.monotonic() > deadline:
                lock.close()
                return False
            time.sleep(0.02)
        self.hold(lock)
        return True

    def hold(self, lock: IO[str]) -> None:
        self.lock = lock
        self.name_supervisor(os.getpid())

    def name_supervisor(self, pid: int) -> None:
        if self.lock:
            os.pwrite(self.lock.fileno(), f"{pid:<12}".encode(), 0)

    def hand_to(self, pid: int) -> None:
        """Name a child process, which has inherited the claim, as the supervisor."""
        with (self.folder / SUPERVISOR_LOCK).open("r+") as lock:
            replace(self, lock=lock).name_supervisor(pid)

    def supervisor(self) -> int | None:
        text = read_text(self.folder / SUPERVISOR_LOCK).strip()
        return int(text) if text.isdigit() else None

    def follow_rename(self) -> None:
        """If the user has moved the claimed folder, go with it. A link keeps the old path working for the trainer."""
        if not self.lock or (self.folder / SUPERVISOR_LOCK).exists():
            return
        import psutil

        old, descriptor = self.folder, self.lock.fileno()
        for path in (Path(file.path) for file in psutil.Process().open_files() if file.fd == descriptor):
            self.folder = path.parent
            with contextlib.suppress(OSError):
                if old.exists():  # the trainer has just made it again
                    old.rename(self.folder / f"written-to-{old.name}")
                old.symlink_to(self.folder)
                self.former_paths.append(old)

    def release(self) -> None:
        while self.former_paths:
            self.former_paths.pop().unlink(missing_ok=True)
        if self.lock:
            self.lock.close()
            self.lock = None


def open_run(folder: Path) -> Run:
    return Run(folder.resolve(), read_record(folder / RUN_RECORD))


def age_order(run: Run) -> tuple[float, float]:
    """Order by the record's time, as names can change. recipe.yaml tells runs of the same second apart."""
    return datetime.fromisoformat(run.record.created).timestamp(), _modified(run.folder / RECIPE)


def _modified(path: Path) -> float:
    return path.stat().st_mtime if path.exists() else 0.0


def _run_folders(root: Path) -> list[Path]:
    home = (root / "runs").resolve()
    if not home.is_dir():
        return []
    with os.scandir(home) as entries:
        names = sorted((entry.name, entry.is_symlink()) for entry in entries if not entry.name.startswith("."))
    folders = dict.fromkeys((home / name).resolve() if is_link else home / name for name, is_link in names)
    return [folder for folder in folders if os.path.isfile(f"{folder}/{RUN_RECORD}")]  # noqa: PTH113 - never raises


def _called(word: str, folders: Iterable[Path]) -> list[Run]:
    """Open the runs with this id or name, oldest first. Searching the text spares parsing all the others."""
    quoted = {json.dumps(word, ensure_ascii=escaped).encode(errors="replace") for escaped in (True, False)}
    runs = []
    for folder in folders:
        with contextlib.suppress(OSError, InputError):
            text = (folder / RUN_RECORD).read_bytes()
            if any(spelling in text for spelling in quoted):
                runs.append(open_run(folder))
    return sorted((run for run in runs if word in (run.id, run.record.options.name)), key=age_order)


def _newest(folders: Iterable[Path]) -> Path:
    ages: dict[Path, tuple[float, float]] = {}
    latest = 0.0
    for written, folder in sorted(((_modified(folder / RUN_RECORD), folder) for folder in folders), reverse=True):
        if written + _CLOCK_SKEW_SECONDS < latest:  # no run began after its record was last written
            break
        try:
            ages[folder] = age_order(open_run(folder))
        except InputError:  # it may be the newest, and `last` must then fail rather than take another run
            ages[folder] = written, _modified(folder / RECIPE)
        latest = max(latest, ages[folder][0])
    return max(ages, key=ages.__getitem__)


def _ambiguous(message: str, choices: Sequence[str], fix: str = "Name one by its id, or a part of it.") -> InputError:
    shown = [
        *choices[-_MOST_CHOICES:],
        *([f"and {len(choices) - _MOST_CHOICES} more"] * (len(choices) > _MOST_CHOICES)),
    ]
    return InputError(error("no-run", message, fix=fix, evidence=shown))


def locate_run(name: str | Path, root: Path) -> Path:
    """Find the folder that a path, a folder's name, `last`, an id, a --name or else a part of an id stands for."""
    given, word = expand_home(name), str(name)
    for folder in (given, given.parent if given.name == RUN_RECORD else given, root / "runs" / given):
        if (folder / RUN_RECORD).is_file():
            return folder
    folders = _run_folders(root)
    if word == "last" and folders:
        return _newest(folders)
    called = _called(word, folders)
    if arms := [run for run in called if run.record.sweep and run.id != word]:
        choices = [f"{run.folder.name}  {settings_text(run.record.sweep)}" for run in arms]
        fix = "Name one by its id, or a part of it. To continue the sweep, give the command that started it again."
        raise _ambiguous(f"{word} is a sweep, and one run is needed here.", choices, fix)
    if len(called) > 1:
        message = f"{len(called)} folders hold a run with the {'id' if called[0].id == word else 'name'} {word}."
        raise InputError(error("no-run", message, fix=f"Name one: {', '.join(run.folder.name for run in called)}."))
    if called:
        return called[0].folder
    matching = [folder for folder in folders if word in folder.name and len(word) >= _SHORTEST_PART]
    if len(matching) > 1:
        raise _ambiguous(f"{word} is a part of the ids of {len(matching)} runs.", [folder.name for folder in matching])
    # `sft` is not taken for the run `sft-v2`: the user may mean one that is gone, or not yet made.
    longer_name = open_run(matching[0]).record.options.name or "" if matching else ""
    if matching and word not in longer_name:
        return matching[0]
    recent = (folder.name for folder in folders[-_MOST_SUGGESTED_FROM:])
    fix = f"Did you mean {longer_name}?" if matching else did_you_mean(word, recent)
    fix = fix or "`cairn runs` lists the runs; --data-path names another root."
    raise InputError(error("no-run", f"There is no run {word} in {root / 'runs'}.", fix=fix))


def each_run(root: Path, unreadable: list[Finding]) -> Iterator[Run]:
    """Open the runs under a root one by one. Each folder that cannot be read adds a warning to `unreadable`."""
    for folder in _run_folders(root):
        try:
            yield Run(folder, read_record(folder / RUN_RECORD))
        except InputError as problem:
            unreadable += [warning(f.code, f.message, f.where, f.fix) for f in problem.findings]


def named_runs(name: str, root: Path) -> list[Run]:
    """Return the runs with this --name, oldest first: one run, or those of a sweep."""
    return [run for run in _called(name, _run_folders(root)) if run.record.options.name == name]
