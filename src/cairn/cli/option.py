from __future__ import annotations

import inspect
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cairn.findings import InputError, error

REQUIRED = inspect.Parameter.empty
_NUMBERS: dict[str, tuple[type, str]] = {"int": (int, "a whole number"), "float": (float, "a number")}
# The parameters that name a file to write. Only `out` may also name a folder.
OUTPUT_OPTIONS = ("out", "junit", "png", "markdown", "report")


def require_file_place(out: Path) -> None:
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(error("usage", f"{out} is a folder, or its folder does not exist.", "--out", "Name a file."))


@dataclass(frozen=True)
class Option:
    name: str
    default: Any
    kind: str  # the annotation, as text
    help: str
    parse: Callable[[Any], Any] | None = None
    field: str = ""  # in a group's dataclass, if it is not `name`

    @property
    def flag(self) -> str:
        return "--" + self.name.strip("_").replace("_", "-")

    @property
    def repeats(self) -> bool:
        return isinstance(self.default, tuple)

    @property
    def is_number(self) -> bool:
        return self.kind.removesuffix(" | None") in _NUMBERS

    @property
    def label(self) -> str:
        if self.default is REQUIRED:
            return self.name.upper()
        return self.flag if isinstance(self.default, bool) else f"{self.flag} VALUE"

    def refuse_undecoded(self, word: str) -> None:
        # Python keeps bytes that the locale cannot read as surrogates, which only a file's name may hold.
        if re.search("[\udc80-\udcff]", word) and self.name not in OUTPUT_OPTIONS and not os.path.lexists(word):
            label = self.name.upper() if self.default is REQUIRED else self.flag
            message = f"The value is not valid {sys.getfilesystemencoding().upper()}, and is not the name of a file."
            fix = "Set your terminal to UTF-8, or convert the script that holds the command: iconv -f GBK -t UTF-8."
            raise InputError(error("encoding", message, label, fix))

    def read(self, given: Any) -> Any:
        for word in given if isinstance(given, list) else [given]:
            self.refuse_undecoded(str(word))
        if self.repeats:
            return tuple(given or ())
        if given is None:
            return self.default
        if self.default is REQUIRED and given.startswith("-") and given != "-":
            raise InputError(error("usage", f"Unknown flag {given}.", fix="--help lists this command's flags."))
        if self.name in OUTPUT_OPTIONS and isinstance(given, str):
            return os.path.expanduser(given)  # noqa: PTH111 - the shell leaves the ~ of --out=~/x
        if number := _NUMBERS.get(self.kind.removesuffix(" | None")):
            try:
                return number[0](given)
            except ValueError:
                message = f"{self.flag} takes {number[1]}, not {given!r}."
                raise InputError(error("usage", message, self.flag, f"Give {number[1]}.")) from None
        return given

    def parsed(self, value: Any) -> Any:
        return self.parse(value) if self.parse else value

    def parameter(self) -> inspect.Parameter:
        # invoke takes a flag's type from its default; everything but a switch arrives as text.
        default = self.default if self.default is REQUIRED or isinstance(self.default, bool) else None
        return inspect.Parameter(self.name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default)
