"""One recipe file, or the command line, as flat entries that later layers override."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cairn.files import Document, parse_yaml, scalar_value, validate
from cairn.files.nested import leaves
from cairn.files.yaml_text import MAX_DEPTH, KeyPath, too_deep
from cairn.findings import CairnError, Finding, InputError, did_you_mean, error
from cairn.paths import expand_home
from cairn.recipe import catalogue
from cairn.recipe.aliases import parents
from cairn.recipe.recipe import RECIPE_VERSION, Overrides, Precedence
from cairn.registry import trainer_folders
from cairn.stack import all_chips

_SECTIONS = ("stack", "hardware", "models", "data", "reward", "patches", "env", "settings", "accept", "expect")
_SETTING_KEY = re.compile(r"[A-Za-z_][\w/@-]*(\.[\w/@-]+)*", re.ASCII)
# Linux refuses a longer word on a command line, and no word can hold a NUL.
MAX_VALUE_BYTES = 100_000


@dataclass(frozen=True)
class Entry:
    value: Any
    where: str
    spelling: str | None = None
    added: bool = False
    precedence: Precedence = Precedence.RECIPE
    folder: Path = Path()  # what a path in the value is relative to

    def located(self, path: str) -> Path:
        """Return a path's place on this machine. A link keeps its own name, under which it is imported."""
        whole = self.folder / expand_home(path)
        return whole.resolve() if whole.name in ("", "..") else whole.parent.resolve() / whole.name

    @property
    def text(self) -> str:
        return str(self.value) if self.spelling is None else self.spelling


@dataclass
class Layer:
    entries: dict[str, Entry] = field(default_factory=dict)  # by dotted key: "hardware.nodes", "settings.a.b"
    unset: dict[str, str] = field(default_factory=dict)  # key -> where
    findings: list[Finding] = field(default_factory=list)

    def add(self, key: str, entry: Entry) -> None:
        if key.count(".") >= MAX_DEPTH:  # each dot is a level
            raise too_deep(entry.where[:200])
        text = str(entry.value)
        if _holds_nul(entry.value) or len(text.encode(errors="replace")) > MAX_VALUE_BYTES:
            message = f"{key} holds a NUL character or more than {MAX_VALUE_BYTES:,} bytes."
            self.findings.append(error("bad-value", message, entry.where, "No command line can carry that."))
        self.entries[key] = entry

    def add_setting(self, written: str, value: Any, where: str, spelling: str | None) -> None:
        key = written.lstrip("+")
        if not _SETTING_KEY.fullmatch(key):
            fix = "Write the trainer's own name, such as data.train_batch_size, with no leading dashes and no =."
            self.findings.append(error("bad-key", f"{written!r} cannot be a setting's name.", where, fix))
            return
        if first := self.entries.get(f"settings.{key}"):
            message = f"The setting {key} is given twice, at {first.where} and at {where}."
            raise InputError(error("duplicate-key", message, where, "Keep one of them."))
        self.add(f"settings.{key}", Entry(value, where, spelling, added=written != key))

    def at(self, precedence: Precedence) -> Layer:
        return replace(self, entries={key: replace(e, precedence=precedence) for key, e in self.entries.items()})

    def refuse_overlaps(self) -> None:
        for key, entry in self.entries.items():
            for parent in parents(key):
                if (outer := self.entries.get(parent)) and outer.value != {}:
                    message = f"{key} is inside {parent}, which is given a value at {outer.where}."
                    raise InputError(error("duplicate-key", message, entry.where, "Keep one of them."))


def _holds_nul(value: Any) -> bool:
    if isinstance(value, dict):
        return _holds_nul([*value, *value.values()])
    return any(map(_holds_nul, value)) if isinstance(value, list) else isinstance(value, str) and "\0" in value


def _dotted(path: KeyPath) -> str:
    # A + on any level of a nested key marks the whole key.
    parts = [str(part) for part in path]
    return ("+" if any(part.startswith("+") for part in parts) else "") + ".".join(part.lstrip("+") for part in parts)


def _refuse_other_versions(document: Document) -> None:
    version = document.data.get("version") if isinstance(document.data, dict) else None
    if type(version) is int and version > RECIPE_VERSION:
        message = f"This recipe has format version {version}; this Cairn reads up to {RECIPE_VERSION}."
        raise InputError(error("newer-format", message, document.where("version"), "Upgrade Cairn."))


def _validate(document: Document) -> list[Finding]:
    """Apply the schema, which cannot know the trainers and chips that a user has added."""
    findings = validate(document, "recipe")
    choices: dict[tuple[str, str], Callable[[], Collection[str]]]
    choices = {("stack", "trainer"): trainer_folders, ("hardware", "chip"): all_chips}
    for (section, key), known in choices.items():
        value = part.get(key) if isinstance(part := document.data.get(section), dict) else None
        if isinstance(value, str) and value not in known():
            message = f'{section}.{key} must be one of {", ".join(known())}, not "{value[:60]}".'
            fix = did_you_mean(value.lower(), known()) or "Correct the value."
            findings.append(error("schema", message, document.where(section, key), fix))
    return findings


def file_layer(document: Document, folder: Path) -> Layer:
    """Read the entries of one file. What breaks the schema becomes the layer's findings."""
    _refuse_other_versions(document)
    if not isinstance(document.data, dict):
        fix = "A recipe is a mapping that begins with `version: 1`; `cairn list` names examples."
        message = "The file is empty." if document.data is None else "This is not a recipe."
        raise InputError(error("not-a-recipe", message, document.where(), fix))
    # A section whose lines are all commented out reads as null.
    optional = (*_SECTIONS, "unset", "description", "source", "code", "packages")
    document.data = {key: value for key, value in document.data.items() if value is not None or key not in optional}
    layer = Layer(findings=_validate(document))
    if layer.findings:
        raise CairnError(*layer.findings)
    for section, content in document.data.items():
        if section == "settings":
            for path, value in leaves(content, (section,)) if content else ():
                layer.add_setting(_dotted(path[1:]), value, document.where(*path), document.spellings.get(path))
        elif section in _SECTIONS:
            for key, value in content.items():
                entry = Entry(value, document.where(section, key), document.spellings.get((section, key)))
                layer.add(f"{section}.{key}", entry)
        elif section == "unset":
            layer.unset = {key: document.where(section, index) for index, key in enumerate(content)}
        elif section not in ("version", "extends"):
            layer.add(section, Entry(content, document.where(section)))
    layer.refuse_overlaps()
    return replace(layer, entries={key: replace(entry, folder=folder) for key, entry in layer.entries.items()})


def _flag_value(text: str) -> Any:
    """Read a number, boolean, null, [list] or {key: mapping}. All else, and all that is quoted, is text."""
    if re.fullmatch(r"\[.*\]|\{\s*\}|\{[^{%#].*:.*\}", text, re.DOTALL):
        try:
            value = parse_yaml(text, "--set").data
        except InputError:
            return text
        return text if isinstance(value, dict) and any(":" in key for key in value) else value
    inside = text[1:-1]
    if inside and text[0] == text[-1] and text[0] in "'\"" and inside[0] not in "'\"":
        return text if isinstance(_flag_value(inside), str) else inside
    return scalar_value(text) if text else text


def split_pair(flag: str, given: str, form: str) -> tuple[str, str]:
    name, equals, text = given.partition("=")
    if not equals or not name:
        raise InputError(error("usage", f"{flag} takes {form}, not {given!r}.", flag, f"Write {flag} {form}."))
    return name, text


def _model_flag(text: str) -> str:
    """Mark a folder as one. As in transformers, a folder with a config.json wins over a name that it looks like."""
    is_here = os.path.isfile(f"{text}/config.json") and text not in catalogue.models()  # noqa: PTH113 - never raises
    return f"./{text}" if is_here and text[0] not in "/~" else text


def flag_layer(overrides: Overrides) -> Layer:
    layer = Layer(unset={f"settings.{key}": f"--unset {key}" for key in overrides.unset})
    for given in dict.fromkeys(overrides.set):
        key, text = split_pair("--set", given, "KEY=VALUE")
        for path, value in leaves(_flag_value(text), (key,)):
            spelled = len(path) == 1 and not isinstance(value, (str, list, dict))
            layer.add_setting(_dotted(path), value, f"--set {given}", text if spelled else None)
    fields: dict[KeyPath, tuple[Any, str]] = {
        ("model",): (overrides.model and _model_flag(overrides.model), "--model"),
        ("stack", "cann"): (overrides.cann, "--cann"),
        ("stack", "version"): (overrides.trainer_version, "--trainer-version"),
        ("hardware", "chip"): (overrides.chip and overrides.chip.lower(), "--chip"),
        ("hardware", "nodes"): (overrides.nodes, "--nodes"),
        ("hardware", "devices"): (overrides.devices, "--devices"),
        ("data", "val"): (list(overrides.validation) or None, "--data"),
    }
    for given in overrides.env:
        name, text = split_pair("--env", given, "NAME=VALUE")
        fields["env", name] = (text, f"--env {name}")
    for path, (value, flag) in fields.items():
        if value is not None:
            data = {path[0]: value if len(path) == 1 else {path[1]: value}}
            problems = _validate(Document(flag, {"version": RECIPE_VERSION, **data}))
            layer.findings += [error(problem.code, problem.message, flag, problem.fix) for problem in problems]
            layer.add(_dotted(path), Entry(value, flag))
    if layer.findings:
        raise InputError(*layer.findings)
    layer.refuse_overlaps()
    return layer.at(Precedence.FLAG)
