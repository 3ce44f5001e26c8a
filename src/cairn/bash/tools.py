"""The small programs whose output follows from their input. Each gives None for a use that it does not know."""

from __future__ import annotations

import posixpath
import re
import time
from collections.abc import Callable, Sequence

from cairn.bash import patterns
from cairn.bash.arithmetic import calculate
from cairn.bash.trace import MAX_CHARACTERS, MAX_STEPS, is_known
from cairn.bash.words import unescape

_FORMAT = re.compile(r"%([-0]?\d{0,3}(?:\.\d{1,2})?)(.?)")
_CHARACTER_CLASSES = {"[:upper:]": "A-Z", "[:lower:]": "a-z", "[:digit:]": "0-9", "[:space:]": " \t\n"}


def _lines(texts: Sequence[str]) -> str:
    return "".join(f"{text}\n" for text in texts)


def echo(words: Sequence[str]) -> str:
    flags = ""
    while words and re.fullmatch("-[neE]+", words[0]):
        flags, words = flags + words[0], words[1:]
    text = " ".join(words)
    return (unescape(text) if "e" in flags else text) + ("\n" if "n" not in flags else "")


def printf(words: Sequence[str]) -> str | None:
    if not words or len(words[0]) * len(words) * 200 > MAX_CHARACTERS:
        return None
    template, pending, output = unescape(words[0]), list(words[:0:-1]), ""

    def field(found: re.Match[str]) -> str:
        if found[2] == "%":
            return "%"
        value = pending.pop() if pending else ""
        if found[2] == "s" or not is_known(value):
            return f"%{found[1]}s" % value
        if found[2] not in "di":
            return found[0] % float(value or 0)
        return found[0] % int(value or "0", 8 if re.match(r"[-+]?0\d", value) else 0)

    try:
        while True:
            before, output = len(pending), output + _FORMAT.sub(field, template)
            if len(pending) in (0, before):
                return output
    except (ValueError, TypeError, OverflowError):
        return None


def _basename(words: Sequence[str], _: str) -> str | None:
    name = posixpath.basename(words[0].rstrip("/"))
    return _lines([name.removesuffix("".join(words[1:])) or name]) if len(words) <= 2 else None


def _dirname(words: Sequence[str], _: str) -> str | None:
    return _lines([posixpath.dirname(word.rstrip("/") or word) or "." for word in words])


def _date(words: Sequence[str], _: str) -> str | None:
    *flags, form = words
    if not form.startswith("+") or flags not in ([], ["-u"]) or re.search(r"%\d", form):
        return None
    return _lines([time.strftime(form[1:], time.gmtime() if flags else time.localtime())])


def _seq(words: Sequence[str], _: str) -> str | None:
    joined = re.fullmatch(r"(?:-s ?(.+?) )?(?:(-?\d+) (?:(-?\d+) )?)?(-?\d+)", " ".join(words))
    if not joined:
        return None
    first, step, last = int(joined[2] or 1), int(joined[3] or 1), int(joined[4])
    # More than this cannot be used, so the caller's limit refuses it.
    numbers = range(first, last + (1 if step > 0 else -1), step)[: MAX_STEPS + 1]
    return (joined[1] or "\n")[:10].join(map(str, numbers)) + "\n" if numbers else ""


def _expr(words: Sequence[str], _: str) -> str | None:
    if not re.fullmatch(r"-?(0|[1-9]\d*)( [-+*/%] -?(0|[1-9]\d*))*", text := " ".join(words)):
        return None
    return _lines([str(calculate(text, str, lambda name, value: None))])


def _characters(written: str) -> str:
    written = unescape(_CHARACTER_CLASSES.get(written, written))
    return re.sub(r"([ -~])-([ -~])", lambda ends: "".join(map(chr, range(ord(ends[1]), ord(ends[2]) + 1))), written)


def _tr(words: Sequence[str], text: str) -> str | None:
    first, second = map(_characters, words)
    if words[0] == "-d":
        return text.translate(dict.fromkeys(map(ord, second)))
    return (
        None
        if re.fullmatch("-[a-z]+", words[0])
        else text.translate(str.maketrans(first, (second + second[-1] * len(first))[: len(first)]))
    )


def _cut(words: Sequence[str], text: str) -> str | None:
    if not (found := re.fullmatch(r"-d ?(.) -f ?([1-9]\d*)", " ".join(words))):
        return None
    fields = [line.split(found[1]) for line in text.splitlines()]
    return _lines([line[0] if len(line) == 1 else "".join(line[int(found[2]) - 1 :][:1]) for line in fields])


def _sed(words: Sequence[str], text: str) -> str | None:
    # Only where basic and extended expressions agree, and the replacement is plain text.
    plain_part = r"((?:(?!\1)[^\\(){}+?|&]|\\[./])*)"
    if len(words) != 1 or not (found := re.fullmatch(rf"s([^\w\\]){plain_part}\1{plain_part}\1(g?)", words[0])):
        return None
    if len(text) * len(found[3]) > MAX_CHARACTERS or not (regex := patterns.regex_for(found[2], text)):
        return None
    return _lines([regex.sub(found[3].replace("\\", ""), line, count=not found[4]) for line in text.splitlines()])


def _wc(words: Sequence[str], text: str) -> str | None:
    return _lines([str({"-l": text.count("\n"), "-w": len(text.split())}["".join(words)])])


def _head(words: Sequence[str], text: str) -> str | None:
    found = re.fullmatch(r"-(?:n ?)?(\d+)", " ".join(words))
    return found and _lines(text.splitlines()[: int(found[1])])


def _awk(words: Sequence[str], text: str) -> str | None:
    if not (found := re.fullmatch(r"(?:-F ?([^\w\s]) )?\{ *print +(?:NF|\$(NF|[1-9]))[; ]*\}", " ".join(words))):
        return None
    rows = [line.split(found[1]) if line else [] for line in text.splitlines()]
    if not found[2]:
        return _lines([str(len(row)) for row in rows])
    return _lines(["".join(row[-1:] if found[2] == "NF" else row[int(found[2]) - 1 :][:1]) for row in rows])


def _bc(words: Sequence[str], text: str) -> str | None:
    return None if words else _expr(re.findall(r"[\d.]+|\S", text), "")


def _grep(words: Sequence[str], text: str) -> str | None:
    if not text:
        return ("0\n" if "-c" in words else "") if sum(not word.startswith("-") for word in words) == 1 else None
    *flags, word = words
    if not set("".join(flags)) <= set("-qi") or not re.fullmatch(r"\w[\w -]*", word):
        return None
    fold = str.lower if "i" in "".join(flags) else str
    return _lines([line for line in text.splitlines() if fold(word) in fold(line)])


_Tool = Callable[[Sequence[str], str], str | None]
_SOURCES: dict[str, _Tool] = {"basename": _basename, "dirname": _dirname, "date": _date, "seq": _seq, "expr": _expr}
_FILTERS: dict[str, _Tool] = {"tr": _tr, "cut": _cut, "sed": _sed, "wc": _wc, "head": _head, "grep": _grep}
_FILTERS |= {"awk": _awk, "bc": _bc}


def tool_output(name: str, words: Sequence[str], stdin: str | None) -> str | None:
    """Return what a program prints, where that is certain."""
    words = [word for word in words if word != "--"]
    tool = _SOURCES.get(name) or (_FILTERS.get(name) if stdin is not None and is_known(stdin) else None)
    if not tool or not (name == "basename" or is_known("".join(words))):
        return None
    try:
        return tool(words, stdin or "")
    except (ValueError, LookupError):
        return None
