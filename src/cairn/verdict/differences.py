"""What differs between run records, leaving out what differs between any two runs."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any

from cairn.files import parse_yaml
from cairn.files.nested import flatten
from cairn.secrets import mask, record_secrets

ABSENT = "(none)"
_LONGEST_PIN = 200
_METRICS_FILE = re.compile(r"metrics-[0-9]+\.jsonl$")
# Its name follows from the recipe, the code and the inputs, each of which is compared by itself.
_FIXTURE_FOLDER = re.compile(r"(?<=/cache/mock/)[0-9a-f]{16}\b")
_MOCK_SPEC = "CAIRN_MOCK_SPEC"
_PLAIN_FIELDS = ("cairn", "host", "mock", "runtime", "depth", "seeds", "packages", "unpinned")
# These show in other fields, or do not change what is trained.
_IGNORED_OPTIONS = (
    *("mock", "runtime", "deterministic", "stop_on_warning", "stall_minutes", "join_seconds"),
    *("name", "wait", "restarts"),
)


@dataclass(frozen=True)
class Difference:
    key: str
    values: tuple[str, ...]  # one for each record

    def __str__(self) -> str:
        return f"{self.key}: was {self.values[0]}, now {self.values[-1]}"

    def to_json(self) -> dict[str, str]:
        return {"key": self.key, "was": self.values[0], "now": self.values[-1]}


def _flat(key: str, value: Any) -> Iterator[tuple[str, str]]:
    for name, leaf in flatten(value, key).items():
        if leaf not in ([], (), {}):
            yield name, leaf if isinstance(leaf, str) else json.dumps(leaf, ensure_ascii=False, default=str)


def _short(digest: str | None) -> str:
    return digest.removeprefix("sha256:")[:16] if digest else ABSENT


def _digest(text: str) -> str:
    return _short(sha256(text.encode(errors="replace")).hexdigest())


def _inputs(inputs: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, found in inputs.items():
        if found["digest"]:
            yield f"inputs.{name}", f"{_short(found['digest'])}, {found['bytes']:,} bytes"
        for file, facts in found["files"].items():
            if file != ".":
                digest = _short(facts.get("sha256") or facts.get("sampled"))
                yield f"inputs.{name}/{file}", f"{digest}, {facts['bytes']:,} bytes"


def _arguments(argv: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Return Hydra's KEY=VALUE arguments, and flags with the values that follow them."""
    groups: dict[str, list[str]] = {}
    current = groups.setdefault("command", [])
    for word in argv:
        key, equals, value = word.partition("=")
        if equals or word.startswith("--"):
            current = groups.setdefault(key.lstrip("+-"), [])
        current.append(value if equals else word)
    yield from ((f"argv.{key}", " ".join(words)) for key, words in groups.items() if words)


def changed_arguments(before: Sequence[str], after: Sequence[str]) -> list[str]:
    return sorted({key.removeprefix("argv.") for key, _ in {*_arguments(before)} ^ {*_arguments(after)}})


def _without_attempt(env: Mapping[str, str]) -> Mapping[str, str]:
    """Take the attempt's number out of the mock launcher's spec."""
    with contextlib.suppress(KeyError, ValueError, TypeError, RecursionError):  # there is none, or it is the user's own
        spec = json.loads(env[_MOCK_SPEC])
        del spec["attempt"]
        return {**env, _MOCK_SPEC: json.dumps(spec)}
    return env


def _facts(record: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    recipe = parse_yaml(record["recipe"], "the record's recipe").data
    recipe["stack"].pop("version", None)  # `stack` has it, also for a record whose recipe does not
    # What a run is measured against does not change the run.
    yield from _flat("recipe", {k: v for k, v in recipe.items() if k not in ("expect", "description", "source")})
    if record["reward_source"] is not None:
        yield "recipe.reward.sha256", _digest(record["reward_source"])
    yield from _flat("", {name: record[name] for name in _PLAIN_FIELDS if record[name] is not None})
    yield from _flat("options", {k: v for k, v in record["options"].items() if v and k not in _IGNORED_OPTIONS})
    yield from _flat("stack", {k: v for k, v in record["stack"].items() if k not in ("defects", "source")})
    yield from ((f"image.{k}", _short(record["image"][k])) for k in ("id", "lock_hash") if record["image"].get(k))
    for key, pin in _flat("image.pins", record["image"].get("pins") or {}):
        yield key, pin if len(pin) <= _LONGEST_PIN else f"a list with hash {_digest(pin)}"
    for rank, node in enumerate(record["nodes"]):
        yield from _flat(f"node{rank}", {**node["facts"], "device_ids": list(node["device_ids"])})
    yield from ((f"code.{name}", _short(digest)) for name, digest in (record.get("code") or {}).items())
    yield from ((f"code/{place}", _short(digest)) for place, digest in (record.get("code_files") or {}).items())
    yield from _inputs(record["inputs"])
    yield from (
        (f"revisions.{name}", of.get("revision", ABSENT)) for name, of in (record.get("revisions") or {}).items()
    )
    yield from _arguments(record["argv"])
    yield from _flat("env", _without_attempt(record["env"]))


def _comparable(record: Mapping[str, Any]) -> dict[str, str]:
    """Replace the run's folder and id, the attempt's number and the data root, which show in many values."""
    names: dict[str, str] = {}
    for mount in [mount for mount in record["mounts"] if not mount.get("read_only")][-1:]:
        run, folder = PurePosixPath(mount["target"]), f"{mount['source']}/"
        # A container sees the run's code and the generated inputs elsewhere than a local run does.
        inside = [each for each in record["mounts"] if each["source"].startswith(folder)]
        names |= {each["target"]: f"{run}/{each['source'].removeprefix(folder)}" for each in inside}
        names[f"{run}/"] = "<data>/runs/<run>/"
        if len(run.parts) > 3:
            names |= {f"{run.parent.parent}/": "<data>/", "<data>/cache/mock/<fixture>/": "<data>/"}
    facts = {key: _METRICS_FILE.sub("metrics-<attempt>.jsonl", value) for key, value in _facts(record)}
    facts = {key: _FIXTURE_FOLDER.sub("<fixture>", value) for key, value in facts.items()}
    for name, placeholder in {**names, record["id"]: "<run>"}.items():
        facts = {key: value.replace(name, placeholder) for key, value in facts.items()}
    return facts


def _repeats(key: str, differing: Mapping[str, tuple[str, ...]]) -> bool:
    # A changed setting shows again in the command line, and a changed variable in the environment.
    section, _, name = key.partition(".")
    if section == "inputs":  # or a folder is gone, and with it each of its files
        return any(ABSENT in differing.get(f"inputs.{folder}", ()) for folder in PurePosixPath(name).parents)
    origins = (f"recipe.{origin}{name}" for origin in ("settings.", "settings.+", "env."))
    return section in ("argv", "env", "seeds") and any(origin in differing for origin in origins)


def record_differences(records: Sequence[Mapping[str, Any]]) -> list[Difference]:
    if any(record.get("code") is None for record in records):  # not known is not different
        records = [{**record, "code": None} for record in records]
    # A revision that one run does not know is no difference: the files' fingerprints are compared anyway.
    known = [record.get("revisions") or {} for record in records]
    shared = [name for revisions in known[:1] for name in revisions if all(name in other for other in known)]
    records = [{**record, "revisions": {name: record["revisions"][name] for name in shared}} for record in records]
    tables = [_comparable(record) for record in records]
    rows = {key: tuple(table.get(key, ABSENT) for table in tables) for table in tables for key in table}
    differing = {key: values for key, values in rows.items() if len(set(values)) > 1}
    secrets = record_secrets(records)
    return [
        Difference(key, tuple(mask(value, secrets) for value in values))
        for key, values in differing.items()
        if not _repeats(key, differing)
    ]
