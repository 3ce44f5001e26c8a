from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cairn.bash.trace import file_and_line
from cairn.bash.words import Unclosed, skip, split_words
from cairn.findings import InputError, error, missing_extra

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

# Their insides are read by `words`, whatever the grammar makes of them.
_READ_AS_TEXT = ("command", "declaration_command", "heredoc_body", "test_command", "variable_assignment")
_OPENERS = ("if", "case", "for", "while", "until", "{", "(", "$(", '"')
_MISREAD = re.compile(r"\\.|\$\{|\$\(\(|` *#[^`\n]{1,200}`|[^\x00-\x7f]")
_LONGEST_MASK = 2000
_READ_BYTES, _MOST_READS = 256, 100_000  # a hundred times the largest script


def syntax_error(problem: str, where: str) -> InputError:
    fix = "`bash -n SCRIPT` checks the syntax without running anything."
    return InputError(error("shell-syntax", f"This cannot be read as bash: {problem}.", where, fix))


@functools.cache
def _parser() -> Parser:
    try:
        import tree_sitter
        import tree_sitter_bash
    except ImportError:
        raise missing_extra("import", "Reading a shell script") from None
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def _masked(text: str) -> bytes:
    """Return one byte for each character, with letters in place of what the grammar misreads."""
    pieces, at, masks_from = [], 0, 0
    while found := _MISREAD.search(text, at):
        start, mask = found.start(), "x" * len(found[0])
        if found[0].startswith("`"):
            mask = "${" + mask[3:] + "}"
        elif found[0].startswith("$"):
            line, mask = text[start : start + _LONGEST_MASK].partition("\n")[0], found[0]
            try:
                mask = "${" + "x" * (skip(line, 0) - 3) + "}" if start >= masks_from else mask
            except Unclosed:
                masks_from = start + len(line)
        elif found[0] == "\\'":  # may end a quotation
            mask = found[0]
        pieces += [text[at:start], mask]
        at = start + len(mask)
    return "".join([*pieces, text[at:], "\n"]).encode()


@functools.lru_cache(maxsize=256)
def _root(text: str) -> Node | None:
    """Parse, or give up where the grammar reads the same text over and over, as it does after some errors."""
    source, reads = _masked(text), itertools.count()
    tree = _parser().parse(lambda at, _: source[at : at + _READ_BYTES] if next(reads) < _MOST_READS else b"")
    return tree.root_node if next(reads) <= _MOST_READS else None


@dataclass(frozen=True)
class Script:
    """A file, or a piece of one such as the inside of $(...)."""

    text: str
    name: str
    first_line: int = 1

    @classmethod
    def at(cls, text: str, where: str) -> Script:
        return cls(text, *file_and_line(where))

    def where(self, node: Node) -> str:
        return f"{self.name}:{self.first_line + node.start_point[0]}"

    def of(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    def between(self, first: Node, last: Node, without: Iterable[Node] = ()) -> str:
        text, start = self.text[first.start_byte : last.end_byte], first.start_byte
        for node in without:
            if start <= node.start_byte < last.end_byte:
                blank = re.sub(".", " ", self.of(node))
                text = text[: node.start_byte - start] + blank + text[node.end_byte - start :]
        return text

    def _require_closed(self, node: Node) -> None:
        try:
            list(split_words(self.of(node)))
        except Unclosed as problem:
            raise syntax_error(f"{problem} is never closed", self.where(node)) from None

    def parse(self) -> Node:
        if (root := _root(self.text)) is None:
            raise syntax_error("it takes too long to parse", f"{self.name}:{self.first_line}")
        pending = [root]
        while pending:
            node = pending.pop()
            if node.is_missing:
                raise syntax_error(f"what begins here lacks its `{node.type}`", self.where(node.parent or node))
            if node.is_error:
                node = next((child for child in reversed(node.children) if child.type in _OPENERS), node)
                beginning = self.of(node).partition("\n")[0][:40]
                raise syntax_error(f"what begins with `{beginning}` is out of place or never ends", self.where(node))
            if node.has_error and node.type not in _READ_AS_TEXT:
                pending += reversed(node.children)
            elif node.has_error and node.type != "heredoc_body":
                self._require_closed(node)
        return root
