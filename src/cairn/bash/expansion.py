"""From words as written to the words that a command receives."""

from __future__ import annotations

import glob
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from cairn.bash import patterns
from cairn.bash.arithmetic import NotArithmetic, calculate
from cairn.bash.state import State
from cairn.bash.syntax import syntax_error
from cairn.bash.trace import Gap, Trace, Word, file_and_line, is_known, marks, plain
from cairn.bash.words import expand_braces, parts, split_at, split_words

_PARAMETER = re.compile(
    r"(?P<prefix>[#!](?=[\w@*]))?(?P<name>[A-Za-z_]\w*|\d{1,9}|[@*#?$!-])(?:\[(?P<index>(?:[^\[\]]|\[[^\]]*\])*)\])?"
    r"(?P<sign>:?[-=+?]|##?|%%?|/[/#%]?|\^\^?|,,?|:|$)(?P<operand>.*)",
    re.ASCII | re.DOTALL,
)
_OPERATOR = re.compile(r"[|;]|&&")
_TILDE = re.compile(r"([A-Za-z_]\w*=)?~(?=/|$)", re.ASCII)
# Scripts add to these whether or not they are set.
_SEARCH_PATHS = re.compile(r"(PYTHON|LD_LIBRARY_|LIBRARY_|C)PATH|LD_PRELOAD|no_proxy|NO_PROXY")
_OF_THE_MACHINE = ("$", "!", "-", "BASHPID", "EUID", "HOSTNAME", "PATH", "RANDOM", "SECONDS", "UID", "USER")


class Piece(NamedTuple):
    text: str
    kind: Literal["bare", "quoted", "split", "break"]  # a break parts two elements of an array
    where: str = ""


class Expander(ABC):
    def __init__(self, state: State, trace: Trace) -> None:
        self.state, self.trace = state, trace
        self.where = ""
        self.status: bool | None = True  # of the last command; None if it is not known
        self.probing = False  # inside a test of emptiness, where an undefined variable is no problem

    @abstractmethod
    def substitute(self, commands: str) -> str:
        """Return what `$(commands)` gives."""

    def unknown(self, what: str) -> str:
        return self.trace.mark(Gap(what, self.where, undefined=False))

    def undefined(self, name: str, *, expected: bool) -> str:
        self.trace.last_undefined = gap = Gap(name, self.where, undefined=True)
        self.trace.counted_arguments = False
        if not (expected or self.probing or _SEARCH_PATHS.fullmatch(name)):
            self.trace.undefined.setdefault(name, gap)
        return self.trace.mark(gap)

    def words(self, text: str, where: str) -> list[Word]:
        """Return the words of a command, or of an array, whose text begins at `where`."""
        name, line = file_and_line(where)
        found: list[Word] = []
        for lines, written in split_words(text):
            self.where = f"{name}:{line + lines}"
            if _OPERATOR.match(written):  # the grammar took several commands for one
                raise syntax_error(f"Cairn cannot tell where the command before `{written[:20]}` ends", self.where)
            for variant in expand_braces(written):
                found += self._fields(list(self._pieces(variant)))
        return found

    def text(self, written: str, *, document: bool = False) -> str:
        pieces = self._pieces(written, quoted=document, document=document)
        return "".join(" " if piece.kind == "break" else piece.text for piece in pieces)

    def pattern(self, written: str, *, regex: bool = False) -> str:
        escape = re.escape if regex else glob.escape
        return plain("".join(escape(p.text) if p.kind == "quoted" else p.text for p in self._pieces(written)))

    def arithmetic(self, written: str) -> str:
        gaps = marks(text := self.text(written, document=True).replace('"', ""))

        def read(name: str) -> str:
            nonlocal gaps
            value = "".join(piece.text for piece in self._parameter(name, quoted=True))
            self.trace.spend(self.where, steps=len(value) // 20, characters=100)
            gaps += marks(value)
            return plain(value) if is_known(value) else "1"

        def write(name: str, value: int) -> None:
            name, _, index = name.rstrip("]").partition("[")
            self.state.assign(name, Word(str(value) if is_known(gaps) else gaps, self.where), self.key(name, index))

        self.trace.spend(self.where, steps=len(text) // 20)
        try:
            result = str(calculate(plain(text), read, write))
        except NotArithmetic as problem:
            result = self.unknown(f"the arithmetic `{written[:60]}`, which bash refuses too: {problem}")
        return result + gaps if is_known(gaps) else gaps

    def key(self, name: str, index: str) -> int | str:
        if not index or (variable := self.state.get(name)).associative:
            return plain(self.text(index)) if index else 0
        if not is_known(text := plain(self.arithmetic(index))):
            return text
        if (number := int(text)) >= 0:
            return number
        return number + max((key + 1 for key in variable.items if isinstance(key, int)), default=0)

    def separators(self) -> tuple[str, str]:
        """Return the blanks of IFS, and a pattern for what stands between two fields."""
        separators = " \t\n" if (chosen := self.state.text("IFS")) is None else chosen
        blanks = "".join(filter(str.isspace, separators))
        others = re.escape("".join(each for each in separators if each not in blanks))
        if blanks and others:
            return blanks, f"[{blanks}]+(?:[{others}][{blanks}]*)?|[{others}][{blanks}]*"
        return blanks, f"[{blanks}]+" if blanks else f"[{others}]" if others else "\0"

    def _fields(self, pieces: list[Piece]) -> Iterator[Word]:
        blanks, between = self.separators()
        bare = "".join(piece.text for piece in pieces if piece.kind == "bare")
        if "*" in bare and "/" in bare and "=" not in bare:
            pieces = [Piece(self.unknown("the files that a pattern finds on the machine"), "bare")]
        text, kept, where = "", False, ""
        for piece in [*pieces, Piece("", "break")]:
            split = re.split(f"({between})", piece.text) if piece.kind == "split" else [piece.text]
            chunks, gaps = split[::2], ["", *split[1::2]]
            self.trace.spend(self.where, steps=len(chunks) - (piece.kind != "break"))
            for gap, chunk in zip(gaps, chunks, strict=True):
                if gap or piece.kind == "break":
                    if kept or plain(text) or gap.strip(blanks):  # a comma also ends an empty field
                        yield Word(text, where or self.where)
                    text, kept, where = "", False, ""
                text, kept, where = text + chunk, kept or piece.kind == "quoted", where or piece.where

    def _pieces(self, written: str, *, quoted: bool = False, document: bool = False) -> Iterator[Piece]:
        self.trace.spend(self.where, characters=len(written) * 8)
        if not quoted and (tilde := _TILDE.match(written)):
            yield Piece((tilde[1] or "") + (self.state.text("HOME") or "~"), "quoted")
            written = written[tilde.end() :]
        for part in parts(written, quoted=quoted, document=document):
            if part.kind == "text":
                pieces = [Piece(part.body, "quoted" if part.quoted else "bare")]
            elif part.kind == "parameter":
                pieces = list(self._parameter(part.body, part.quoted))
            else:
                value = self.substitute(part.body) if part.kind == "command" else self.arithmetic(part.body)
                pieces = [Piece(value, "quoted" if part.quoted else "split")]
            self.trace.spend(self.where, characters=sum(len(piece.text) + 8 for piece in pieces))
            yield from pieces

    def _lookup(self, name: str, index: str | None) -> list[Word] | None:
        """Return the values of a parameter, or None if it is not set."""
        self.trace.read.add(name)
        arguments, variable = list(self.state.arguments), self.state.get(name)
        if name in ("@", "*"):
            return arguments
        if name in ("#", "?"):
            self.trace.counted_arguments |= name == "#"
            status = self.unknown("a program's exit status") if self.status is None else str(int(not self.status))
            return [Word(str(len(arguments)) if name == "#" else status, "")]
        if name.isdigit() and name != "0":
            return arguments[int(name) - 1 :][:1] or None
        if name in _OF_THE_MACHINE and not variable.items:
            return [Word(self.unknown(f"${name}, which belongs to the machine"), "")]
        if index in ("@", "*"):
            keys = sorted(variable.items, key=lambda key: key if isinstance(key, int) else 0)
            return [variable.items[key] for key in keys] if name in self.state.variables else None
        key = self.key(name, index or "")
        if doubt := "".join(str(k) for k in (key, *variable.items) if isinstance(k, str) and not is_known(k)):
            return [Word(marks(doubt), "")]
        return [variable.items[key]] if key in variable.items else None

    def _parameter(self, body: str, quoted: bool) -> Iterator[Piece]:
        if not (found := _PARAMETER.fullmatch(body)):
            yield Piece(self.unknown(f"the expansion ${{{body[:60]}}}"), "quoted")
            return
        prefix, name, index, sign, operand = found.groups()
        spread = name if name in ("@", "*") else index if index in ("@", "*") else ""
        values = self._lookup(name, index)
        joined = "".join(value.text for value in values or ())
        if prefix == "!" and spread:
            values = [Word(str(key), "") for key in self.state.get(name).items]
        elif prefix == "!" and values and is_known(joined):
            yield from self._parameter(plain(joined) + sign + operand, quoted)
            return
        elif prefix == "#":
            count = str(len(values or ()) if spread else len(plain(joined)))
            values, spread = [Word(count if is_known(joined) else marks(joined), "")], ""
        if sign[-1:] in ("-", "=", "+", "?"):
            is_set = bool(values) and (not sign.startswith(":") or bool(plain(joined)))
            if sign.endswith("+") and joined and marks(joined) == joined and not is_known(joined):
                values = [Word(joined, "")]
            elif sign.endswith("?"):
                values = values if is_set else None
            elif is_set == sign.endswith("+"):
                yield from self._alternative(name, sign, operand, quoted)
                return
            elif not is_set:
                values = [] if spread else [Word("", "")]
        elif sign and values:
            values = self._changed(values, sign, operand, name if spread else "")
        if values is None:
            mark = self.undefined(name, expected=sign.endswith("?"))
            values = [] if spread else [Word(mark, "")]
        yield from self._spread(values, spread, quoted)

    def _alternative(self, name: str, sign: str, operand: str, quoted: bool) -> Iterator[Piece]:
        pieces = list(self._pieces(operand, quoted=quoted)) if operand else [Piece("", "quoted" if quoted else "split")]
        if sign.endswith("="):
            self.state.assign(name, Word("".join(piece.text for piece in pieces), self.where))
        return (piece._replace(kind="split") if piece.kind == "bare" else piece for piece in pieces)

    def _spread(self, values: Iterable[Word], spread: str, quoted: bool) -> Iterator[Piece]:
        if spread == "*" and quoted:
            separators = self.state.text("IFS")
            yield Piece((" " if separators is None else separators[:1]).join(v.text for v in values), "quoted")
            return
        for count, value in enumerate(values):
            if count:
                yield Piece("", "break")
            yield Piece(value.text, "quoted" if quoted else "split", value.where if spread else "")

    def _changed(self, values: list[Word], sign: str, operand: str, array: str) -> list[Word]:
        if sign != ":":
            return [Word(self._edited(value.text, sign, operand), value.where) for value in values]
        bounds = [plain(self.arithmetic(bound)) for bound in split_at(operand, ":")[:2]]
        if not is_known(doubt := "".join([*bounds, "" if array else values[0].text])):
            return [Word(marks(doubt), "")]
        start = int(bounds[0]) - (array in ("@", "*") and int(bounds[0]) > 0)
        length = int(bounds[1]) if len(bounds) > 1 else None
        if array:
            return values[start:][:length]
        text = plain(values[0].text)
        return [Word((text[start:][:length] if start >= -len(text) else "") + marks(values[0].text), "")]

    def _edited(self, value: str, sign: str, operand: str) -> str:
        text = plain(value)
        if sign[0] in "^,":
            change, reach = str.upper if sign[0] == "^" else str.lower, len(text) if len(sign) == 2 else 1
            return change(text[:reach]) + text[reach:] + (marks(value) if is_known(value) else "")
        written, *rest = split_at(operand, "/") if sign[0] == "/" else [operand]
        pattern, replacement = self.pattern(written), self.text("/".join(rest))
        if not is_known(text + pattern):
            return marks(text + pattern)
        tries = len(text) * (len(text) if "*" in pattern else len(pattern)) if sign in ("/", "//") else len(text)
        self.trace.spend(self.where, characters=tries * (10 + len(text) // 500) + len(text) * len(replacement))
        if sign[0] == "/":
            return patterns.substitute(text, pattern, replacement, sign) + marks(value)
        return patterns.trim(text, pattern, sign) + marks(value)
