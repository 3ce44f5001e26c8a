"""Reads and writes cairn.lock: the pins that this user's first build resolved."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cairn import terminal
from cairn.files import rewrite
from cairn.findings import CairnError, counted, error, warning
from cairn.images import store
from cairn.images.layers import UnresolvedPin
from cairn.stack import Stack
from cairn.stack.documents import read_checked

PINS_FILE = "cairn.lock"
PINS_VERSION = 1
Pins = dict[str, dict[str, Any]]


def read_pins(path: Path = Path(PINS_FILE)) -> Pins:
    return dict(read_checked(path, "pins")["pins"]) if path.exists() else {}


def pins_for(stack: Stack) -> Pins:
    return read_pins() | dict(stack.pins)


def pins_text(pins: Mapping[str, Any]) -> str:
    return json.dumps({"version": PINS_VERSION, "pins": pins}, indent=1, sort_keys=True) + "\n"


def save_pins(pins: Pins) -> None:
    """Add to the file, keeping what other stacks and other processes have put there."""
    path = Path(PINS_FILE).absolute()
    with store.exclusive(str(path)):
        known = read_pins()
        if known | pins == known:
            return
        try:
            rewrite(path, pins_text(known | pins))
        except OSError as problem:
            message = f"The resolved pins cannot be written: {problem.strerror}. The image's labels hold them too."
            note = warning("pins-not-saved", message, PINS_FILE, "Build from a folder that you can write to.")
            terminal.print_findings([note], sys.stderr)


def agrees(built_with: Pins, pins: Pins) -> bool:
    return all(pins.get(key, value) == value for key, value in built_with.items())


def refuse_unresolved(wanted: Iterable[UnresolvedPin], pins: Pins) -> None:
    if keys := [pin.key for pin in wanted if pin.key not in pins]:
        fix = f"Build once without --frozen and keep the {PINS_FILE} that it writes."
        raise CairnError(error("open-pin", f"--frozen refuses {counted(len(keys), 'open pin')}.", PINS_FILE, fix, keys))
