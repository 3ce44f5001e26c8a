"""The run record, run.json. schema/run.schema.json describes its fields."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import datetime, timezone
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from cairn import __version__
from cairn.files.text import read_bytes
from cairn.findings import Finding, InputError, error
from cairn.recipe import Recipe
from cairn.recipe.recipe import Precedence
from cairn.run_options import RunOptions
from cairn.stack import Stack

RECORD_VERSION = 1
_MAX_RECORD_BYTES = 32 << 20
_PROVENANCE = (
    *("cairn", "recipe", "origins", "precedence", "reward_source", "options", "stack", "runtime", "depth", "image"),
    *("packages", "unpinned", "code", "env", "mounts", "nodes", "inputs", "seeds", "changes", "findings"),
    *("effective", "revisions", "code_files", "lineage"),
)

Status = Literal["running", "passed", "failed", "stopped"]
_Part = TypeVar("_Part", "RunOptions", "Attempt", "Record")


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def seconds_between(start: str, end: str | None = None) -> float:
    return (datetime.fromisoformat(end or now()) - datetime.fromisoformat(start)).total_seconds()


def value_text(value: Any) -> str:
    """Write a setting's value as --set reads it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def settings_text(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={value_text(value)}" for key, value in settings.items())


@dataclass
class Attempt:
    """One start of the trainer. A resumed run has several."""

    number: int
    token: str
    host: str  # the machine whose Cairn started it
    engines: list[str | None]
    log_offsets: list[int]
    secrets: list[str]
    devices: int  # over all nodes, at full size
    argv: list[str]
    from_step: int = 0
    started: str = field(default_factory=now)
    ended: str | None = None
    status: Status = "running"
    exit_codes: list[int | None] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # why it ended as it did
    cleared: bool = False  # none of its containers or processes is left
    reset_optimizer: bool = False
    restart_after: str | None = None  # the code of the fault, if Cairn started this attempt by itself
    differences: list[dict[str, str]] = field(default_factory=list)  # from the attempt that wrote its checkpoint
    provenance: dict[str, Any] = field(default_factory=dict)  # the record's fields, once a later attempt replaces them


@dataclass
class Record:
    id: str
    name: str
    mock: bool
    recipe: str  # the resolved, full-size recipe as YAML
    origins: dict[str, str]
    options: RunOptions
    stack: dict[str, Any]
    host: str
    version: int = RECORD_VERSION
    cairn: str = __version__
    status: Status = "running"
    created: str = field(default_factory=now)
    ended: str | None = None
    reward_source: str | None = None
    reward_origin: str | None = None  # the file that it was copied from
    replay_of: str | None = None
    sweep: dict[str, Any] = field(default_factory=dict)  # its value of each setting that its sweep varies
    precedence: dict[str, int] = field(default_factory=dict)  # by the keys of `origins`
    runtime: str | None = None
    depth: str | None = None
    image: dict[str, Any] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)
    unpinned: list[str] = field(default_factory=list)
    code: dict[str, str | None] | None = None  # fingerprints of checkouts; None if they were not taken
    code_files: dict[str, str] = field(default_factory=dict)  # the hash of each file in the run's code folder
    code_origins: dict[str, dict[str, Any]] = field(default_factory=dict)  # the path and git commit of each part
    lineage: list[dict[str, Any]] = field(default_factory=list)  # the runs whose checkpoints led to its models
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)  # of an evaluation, by data source
    argv: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    mounts: list[dict[str, Any]] = field(default_factory=list)
    nodes: list[dict[str, Any]] = field(default_factory=list)
    inputs: dict[str, Any] = field(default_factory=dict)
    revisions: dict[str, dict[str, str]] = field(default_factory=dict)  # hub, repo and revision of each fetched input
    seeds: dict[str, Any] = field(default_factory=dict)
    changes: list[dict[str, Any]] = field(default_factory=list)
    effective: dict[str, Any] | None = None  # the settings that Cairn set or removed for the trainer
    mock_exceptions: dict[str, str] = field(default_factory=dict)  # where the mock image is not as the real one
    criteria: list[dict[str, Any]] = field(default_factory=list)
    features: list[str] = field(default_factory=list)  # that a mock run has to show
    coverage: list[dict[str, Any]] = field(default_factory=list)
    step: int = 0
    total_steps: int | None = None
    stalled: bool = False
    findings: list[Finding] = field(default_factory=list)  # from before the start; the rest are each attempt's
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def current_findings(self) -> list[Finding]:
        latest = self.attempts[-1].findings if self.attempts else []
        return [*latest, *self.findings]

    @property
    def last_host(self) -> str:
        """Return the machine whose Cairn last started the run."""
        return self.attempts[-1].host if self.attempts else self.host

    def set_recipe(self, recipe: Recipe, stack: Stack) -> None:
        # A series such as 8.x may mean another stack next year.
        self.recipe = replace(recipe, cann=stack.cann, trainer_version=stack.trainer_version).to_yaml()
        self.origins, self.stack = dict(recipe.origins), stack.to_json()
        self.precedence = {key: int(level) for key, level in recipe.precedence.items()}

    def set_effective(self, recipe: Recipe, effective: Recipe) -> None:
        given, final = recipe.settings, effective.settings
        changed = {key: value for key, value in final.items() if key not in given or given[key] != value}
        self.effective = {"set": changed, "unset": [key for key in given if key not in final]}

    def keep_provenance(self) -> None:
        """Copy what describes the last attempt into it, before the next attempt changes the record."""
        if self.attempts:
            self.attempts[-1].provenance = {name: value for name, value in asdict(self).items() if name in _PROVENANCE}

    def as_of(self, attempt: Attempt) -> dict[str, Any]:
        """Return the record as it was for an attempt. One with no provenance has that of the next."""
        kept = next((later.provenance for later in self.attempts[attempt.number - 1 :] if later.provenance), {})
        return {**asdict(self), **kept, "argv": attempt.argv}

    def to_text(self) -> str:
        return json.dumps(asdict(self), indent=1, default=str) + "\n"


def _type_test(hint: Any) -> Callable[[Any], bool]:
    """Make the test for a type hint. It is made once: `runs` reads thousands of records."""
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        tests = [_type_test(part) for part in parts]
        return lambda value: any(test(value) for test in tests)
    if kind is Literal:
        return lambda value: value in parts
    if kind is Any:
        return lambda _: True
    if kind is dict:
        test = _type_test(parts[1])
        return lambda value: isinstance(value, dict) and all(map(test, value.values()))
    if kind in (list, tuple):
        test = _type_test(parts[0])
        return lambda value: isinstance(value, kind) and all(map(test, value))
    types = (int, float) if kind is float else kind
    return lambda value: isinstance(value, types)


_FIELD_TESTS = {
    kind: {name: _type_test(hint) for name, hint in get_type_hints(kind).items()}
    for kind in (RunOptions, Attempt, Record)
}


def _build(kind: type[_Part], data: dict[str, Any]) -> _Part:
    known = {part.name: data[part.name] for part in fields(kind) if part.name in data}
    if isinstance(known.get("findings"), list):
        known["findings"] = [Finding.from_json(finding) for finding in known["findings"]]
    if kind is RunOptions:
        known = {name: tuple(value) if isinstance(value, list) else value for name, value in known.items()}
    for name, value in known.items():
        if not _FIELD_TESTS[kind][name](value):
            raise ValueError(f"`{name}` cannot be {json.dumps(value, default=str)[:60]}")
        if name in ("created", "started", "ended") and value is not None:
            seconds_between(value)  # raises for what is no time
        if name == "recipe" and not value.startswith("version: "):
            raise ValueError("`recipe` is not a recipe")
        if name == "precedence" and not set(value.values()) <= set(Precedence):
            raise ValueError("`precedence` holds an unknown level")
    return kind(**known)


def read_record(path: Path) -> Record:
    try:
        data = json.loads(read_bytes(path, _MAX_RECORD_BYTES))
        if data["version"] > RECORD_VERSION:
            message = f"This record has format version {data['version']}; this Cairn reads up to {RECORD_VERSION}."
            raise InputError(error("newer-format", message, str(path), "Upgrade Cairn."))
        attempts = [_build(Attempt, attempt) for attempt in data["attempts"]]
        return _build(Record, {**data, "attempts": attempts, "options": _build(RunOptions, data["options"])})
    except (ValueError, KeyError, TypeError, RecursionError) as problem:
        where = f"{path}:{getattr(problem, 'lineno', 1)}"
        fix = "Restore the file. `cairn metrics` and `cairn explain` still read the run.log beside it."
        raise InputError(error("bad-record", f"This is not a whole run record: {problem}.", where, fix)) from None
