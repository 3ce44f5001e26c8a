"""The signatures of known failures, compiled from the data in `signatures/`."""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cairn.files import read_yaml

FOLDER = Path(__file__).parent / "signatures"
_GAP = re.compile(r"<(#?)([a-z_]*)>")
_CODE_FORMS = ("code is {}", "code:{}", "code: {}", "result = {}", "failed: {}")
_NUMBER = r"-?\d[\d,]{0,30}(?:\.\d{1,20})?"


class Rank(enum.IntEnum):
    CAUSE = 0
    EXCEPTION = 1  # a traceback that nothing more specific explains
    SYMPTOM = 2  # something ended a process, and did not say why
    WAITING = 3  # a rank that missed its peer
    HANDLED = 4  # an exception that was caught, after which another was raised
    AFTERMATH = 5
    ENDING = 6  # a launcher says that the job failed
    NOISE = 7


@dataclass(frozen=True)
class Pattern:
    """Literal text with gaps: `<name>` stands for any text, `<#name>` for a number; ^ and $ anchor it."""

    text: str

    @property
    def _body(self) -> str:
        return self.text.removeprefix("^").removesuffix("$")

    @property
    def shown(self) -> str:
        """Return the text for a reader, with each gap as its name in capitals."""
        return _GAP.sub(lambda gap: gap[2].upper() or "...", self._body)

    @functools.cached_property
    def pieces(self) -> list[bytes]:
        pieces = _GAP.split(self._body)[::3]
        return sorted((piece.strip().lower().encode() for piece in pieces), key=len, reverse=True)

    @property
    def needle(self) -> bytes:
        return self.pieces[0]

    @functools.cached_property
    def _regex(self) -> re.Pattern[str]:
        parts = _GAP.split(self._body)
        regex = r"^\s*" if self.text.startswith("^") else ""
        for index in range(0, len(parts), 3):
            regex += re.escape(parts[index]).replace(r"\ ", r"\s+")
            if index + 1 < len(parts):
                is_number, name = parts[index + 1 : index + 3]
                is_last = index + 4 == len(parts) and not parts[-1]
                gap = _NUMBER if is_number else ".{0,400}" if is_last else ".{0,300}?"
                regex += f"(?P<{name}>{gap})" if name else gap
        if self.text.endswith("$"):
            regex += r"\s*$"
        if not self.text.isupper():
            return re.compile(regex, re.IGNORECASE)
        # A code such as EL0004 is also the end of MODEL0004.
        return re.compile(rf"\b{regex}" if self.text.isalnum() else regex)

    def search(self, line: str) -> re.Match[str] | None:
        return self._regex.search(line)


MOCK_RUN = Pattern("cairn: starting on <#> mock device")
FINISHED = tuple(map(Pattern, ["Final validation metrics", "Training Progress: 100%", "Job 'raysubmit_<>' succeeded"]))


@dataclass(frozen=True)
class Signature:
    code: str
    message: str
    fix: str
    rank: Rank = Rank.CAUSE
    lines: tuple[Pattern, ...] = ()
    companions: tuple[Pattern, ...] = ()
    harmless_after: tuple[Pattern, ...] = ()
    raised: tuple[Pattern, ...] = ()
    frames: tuple[str, ...] = ()
    in_warnings: bool = False
    only_at_end: bool = False
    transient: bool = False
    may_be_a_defect: bool = False
    trainer_fix: str = ""
    keys: tuple[str, ...] = ()


def _signature(entry: Mapping[str, Any]) -> Signature:
    codes = [form.format(code) for code in entry.get("error_codes", ()) for form in _CODE_FORMS]
    return Signature(
        code=entry["code"],
        message=entry["message"],
        fix=entry["fix"],
        rank=Rank[entry.get("rank", "cause").upper()],
        lines=tuple(map(Pattern, [*entry.get("lines", ()), *codes])),
        companions=tuple(map(Pattern, entry.get("with", ()))),
        harmless_after=tuple(map(Pattern, entry.get("harmless_after", ()))),
        raised=tuple(map(Pattern, entry.get("raised", ()))),
        frames=tuple(entry.get("frames", ())),
        in_warnings=entry.get("in_warnings", False),
        only_at_end=entry.get("only_at_end", False),
        transient=entry.get("transient", False),
        may_be_a_defect=entry.get("may_be_a_defect", False),
        trainer_fix=entry.get("trainer_fix", ""),
        keys=tuple(entry.get("keys", ())),
    )


@functools.cache
def signatures() -> tuple[Signature, ...]:
    """Return every signature, by rank; of two that fit one line, the earlier is the more specific."""
    entries = [entry for path in sorted(FOLDER.glob("*.yaml")) for entry in read_yaml(path).data["signatures"]]
    return tuple(sorted(map(_signature, entries), key=lambda signature: signature.rank))


def is_transient(code: str) -> bool:
    """Tell whether a restart can get past the failure with this finding code, with nothing changed."""
    return any(signature.transient for signature in signatures() if signature.code == code)
