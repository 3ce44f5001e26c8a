"""What each finding code means. Signatures, kinds of error and stack defects describe theirs; `codes/` has the rest."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from cairn.explain.catalogue import signatures
from cairn.explain.error_kinds import KINDS
from cairn.files import read_yaml
from cairn.stack import all_stacks

FOLDER = Path(__file__).parent / "codes"
# What the conditions of a defect may ask about, other than settings.
_FACTS = re.compile(r"backend|workers|data_parallel|model_type|tied|quantization|rollout\.\w+")
_PARTICULARS = re.compile(r" \([^()]*\{(?:stage|origin|exception)\}[^()]*\)|: \{exception\}")


@dataclass(frozen=True)
class Section:
    title: str
    note: str = ""


DEFECTS = Section("Known defects of stacks", "`check` reports these only for the stacks and settings that have them.")
FAILURES = Section(
    "Failures in a log",
    "`explain` and failed runs give these. A word in capitals stands for a value that the finding takes from the log.",
)


@dataclass(frozen=True)
class Cause:
    meaning: str
    fix: str
    log: str = ""  # one of the texts that show it


@dataclass(frozen=True)
class CodeEntry:
    code: str
    section: Section
    causes: tuple[Cause, ...]
    settings: tuple[str, ...] = ()
    stacks: tuple[str, ...] = ()  # those that have the defect


def written_entries() -> Iterator[CodeEntry]:
    for path in sorted(FOLDER.glob("*.yaml")):
        data = read_yaml(path).data
        section = Section(data["title"], data.get("note", ""))
        for code, entry in data["codes"].items():
            yield CodeEntry(code, section, (Cause(entry["meaning"], entry["fix"]),), tuple(entry.get("settings", ())))


def defect_entries() -> Iterator[CodeEntry]:
    stacks = all_stacks()
    # The last stack with a defect wins, because its fix names the first stack that is free of it for good.
    for code, defect in {defect.code: defect for stack in stacks for defect in stack.defects}.items():
        meaning = f"{defect.message} See {defect.source}." if defect.source else defect.message
        fix = defect.fix or "Change one of the settings, or choose a stack without this defect."
        names = (name for condition in (defect.when, *defect.also) for name in condition if not _FACTS.fullmatch(name))
        affected = (stack.id for stack in stacks if code in {each.code for each in stack.defects})
        yield CodeEntry(code, DEFECTS, (Cause(meaning, fix),), tuple(dict.fromkeys(names)), tuple(affected))


def _in_general(template: str) -> str:
    """Return a signature's sentence without the values of one log."""
    text = _PARTICULARS.sub("", template).replace("{exception}", "an exception")
    text = re.sub(r"\{(\w+)\}", lambda name: name[1].upper(), text)
    return text if text.endswith(".") else f"{text}."


def failure_entries() -> Iterator[CodeEntry]:
    for signature in signatures():
        log = (*signature.lines, *signature.raised)[0].shown
        cause = Cause(_in_general(signature.message), _in_general(signature.fix), log)
        yield CodeEntry(signature.code, FAILURES, (cause,), tuple(key for key in signature.keys if "{" not in key))
    for kind in KINDS:
        yield CodeEntry(kind.code, FAILURES, (Cause(f"A library {kind.meaning}.", kind.fix),))


def entries() -> dict[str, CodeEntry]:
    """Return the entry of every code, in the order of the reference. A code with several causes gets them all."""
    merged: dict[str, CodeEntry] = {}
    for entry in (*written_entries(), *defect_entries(), *sorted(failure_entries(), key=lambda each: each.code)):
        first = merged.get(entry.code, entry)
        causes, settings = dict.fromkeys(first.causes + entry.causes), dict.fromkeys(first.settings + entry.settings)
        merged[entry.code] = replace(first, causes=tuple(causes), settings=tuple(settings))
    return merged
