"""YAML with line numbers, sane scalars and bounded size.

Values are built from the parser's events, so that limits apply before anything is expanded.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from cairn.files.text import MAX_BYTES, read_text, source_name
from cairn.findings import InputError, error

MAX_DEPTH = 32
MAX_VALUES = 50_000
MAX_EXPANDED_CHARACTERS = 8 << 20

KeyPath = tuple[str | int, ...]

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    ".inf": math.inf,
    "-.inf": -math.inf,
}
# A leading zero keeps a value text: 010 is neither 8 nor 10.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30}|[1-9][0-9]{0,2}(_[0-9]{3}){1,9})")
_FLOAT = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_TEXT_TAG = "tag:yaml.org,2002:str"
_STRAYS = {
    "\t": "a tab: indent with spaces",
    "\u00a0": "a no-break space: use a plain one",
    "\u3000": "a full-width space: use a plain one",
    "：": "a full-width colon: use a plain one, with a space after it",
    "```": "a Markdown fence: remove it",
}


def scalar_value(text: str) -> Any:
    """Return what an unquoted scalar means: true, false, null, a decimal number, or else text."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text) and not text.lstrip("+-").isdigit() and math.isfinite(float(text)):
        return float(text)
    return text


@dataclass
class Document:
    name: str
    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    spellings: dict[KeyPath, str] = field(default_factory=dict)  # of scalars that are not text: "8.10", "1e-6"

    def where(self, *path: str | int) -> str:
        """Return `file:line` of a value, or of its nearest parent."""
        while path and path not in self.lines:
            path = path[:-1]
        return f"{self.name}:{self.lines.get(path, 1)}"


@dataclass
class _Node:
    value: Any  # a scalar, a list of nodes or a dict of nodes
    line: int
    spelling: str = ""


def too_deep(where: str) -> InputError:
    return InputError(error("too-deep", f"Nesting goes deeper than {MAX_DEPTH} levels.", where, "Flatten the value."))


class _Reader:
    def __init__(self, text: str, name: str) -> None:
        self.events: Iterator[Any] = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self.document = Document(name)
        self.anchors: dict[str, _Node] = {}
        self.read = self.expanded = self.characters = 0

    def refuse(self, code: str, message: str, line: int, fix: str) -> InputError:
        return InputError(error(code, message, f"{self.document.name}:{line}", fix))

    def check_size(self, count: int, depth: int, line: int) -> None:
        if depth > MAX_DEPTH:
            raise too_deep(f"{self.document.name}:{line}")
        if count > MAX_VALUES or self.characters > MAX_EXPANDED_CHARACTERS:
            message = f"With its aliases written out, the file passes {MAX_VALUES:,} values or 8 MiB of text."
            raise self.refuse("too-large", message, line, "Remove aliases that repeat other aliases.")

    def whole(self) -> Document:
        roots = []
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                root = self.node(next(self.events), 0)
                if root.value is not None:
                    roots.append(root)
                if len(roots) > 1:
                    raise self.refuse("yaml", "A second document begins here.", root.line, "Keep one per file.")
        if roots:
            self.document.data = self.expand(roots[0], ())
        return self.document

    def node(self, event: Any, depth: int) -> _Node:
        line = event.start_mark.line + 1
        self.read += 1
        self.check_size(self.read, depth, line)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                message = f"The alias *{event.anchor} is undefined here, or refers to the value that holds it."
                raise self.refuse("yaml", message, line, "Define the anchor first, or quote the value if it is text.")
            return self.anchors[str(event.anchor)]
        if event.tag not in (None, _TEXT_TAG):
            raise self.refuse("yaml", f"The tag {event.tag} is not supported.", line, "Remove it, or quote the value.")
        if isinstance(event, yaml.ScalarEvent):
            is_text = event.style or event.tag
            node = _Node(event.value if is_text else scalar_value(event.value), line, event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = _Node([self.node(item, depth + 1) for item in self.until(yaml.SequenceEndEvent)], line)
        else:
            node = _Node(self.mapping(depth), line)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), end):
            yield event

    def mapping(self, depth: int) -> dict[str, _Node]:
        own: dict[str, _Node] = {}
        for event in self.until(yaml.MappingEndEvent):
            line = event.start_mark.line + 1
            if not isinstance(event, yaml.ScalarEvent):
                raise self.refuse("yaml", "A key must be plain text.", line, "Quote a value that begins with { or [.")
            if event.value in own:
                first = own[event.value].line
                message = f"The key {event.value} is given twice, on line {first} and line {line}."
                raise self.refuse("duplicate-key", message, line, "Keep one of them.")
            value = self.node(next(self.events), depth + 1)
            own[event.value] = _Node(value.value, line, value.spelling)
        if merge := own.pop("<<", None):
            for parent in merge.value if isinstance(merge.value, list) else [merge]:
                if not isinstance(parent.value, dict):
                    raise self.refuse("yaml", "<< takes a mapping.", merge.line, "Give it the alias of a mapping.")
                self.read += len(parent.value)
                self.check_size(self.read, depth, merge.line)
                own = {**parent.value, **own}
        return own

    def expand(self, node: _Node, path: KeyPath) -> Any:
        self.expanded += 1
        self.characters += len(node.spelling) + (len(str(path[-1])) if path else 0)
        self.check_size(self.expanded, len(path), node.line)
        self.document.lines[path] = node.line
        if isinstance(node.value, dict):
            return {key: self.expand(child, (*path, key)) for key, child in node.value.items()}
        if isinstance(node.value, list):
            return [self.expand(child, (*path, index)) for index, child in enumerate(node.value)]
        if not isinstance(node.value, str):
            self.document.spellings[path] = node.spelling
        return node.value


def _syntax_error(problem: Exception, text: str, name: str) -> InputError:
    fix = "Check the indentation, and quote a value that holds ': ' or begins with one of { [ * & ! % @."
    if isinstance(problem, yaml.MarkedYAMLError) and problem.problem_mark:
        line, cause = problem.problem_mark.line + 1, str(problem.problem)
        if "nesting depth" in cause:  # the scanner reads ahead, and meets its own limit first
            return too_deep(f"{name}:{line}")
        start = problem.context_mark.line + 1 if problem.context_mark else line
        if start != line:
            cause += f" ({problem.context}, from line {start})"
        lines = text.split("\n")
        for number in (line, start, line - 1):
            code = "".join(lines[number - 1 : number]).partition("#")[0]
            if found := next((label for sign, label in _STRAYS.items() if sign in code), None):
                fix = f"Line {number} holds {found}."
                break
    else:
        control = re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", text)
        line = text.count("\n", 0, control.start()) + 1 if control else 1
        cause, fix = "it holds a control character", "Remove it, or check that this is a text file."
    return InputError(error("yaml", f"This is not valid YAML: {cause}.", f"{name}:{line}", fix))


def parse_yaml(text: str, name: str) -> Document:
    try:
        return _Reader(text, name).whole()
    except (yaml.YAMLError, UnicodeEncodeError) as problem:
        raise _syntax_error(problem, text, name) from None


def read_yaml(path: Path, limit: int = MAX_BYTES) -> Document:
    return parse_yaml(read_text(path, limit), source_name(path))


@dataclass(frozen=True)
class Spelled:
    text: str


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    # PyYAML quotes what it would misread itself; this adds what `scalar_value` would, such as the text 1e-6.
    quoted = not isinstance(scalar_value(text), str) or not text.isprintable()
    return dumper.represent_scalar(_TEXT_TAG, text, style='"' if quoted else None)


def _represent_spelled(dumper: yaml.SafeDumper, scalar: Spelled) -> yaml.Node:
    # Under the tag that PyYAML would infer, it writes neither tag nor quotes.
    text = scalar.text or "null"
    return dumper.represent_scalar(dumper.resolve(yaml.ScalarNode, text, (True, False)), text)  # type: ignore[no-untyped-call]


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(Spelled, _represent_spelled)


def dump_yaml(data: Any) -> str:
    """Write YAML that `parse_yaml` reads back as the same data."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
