"""Messages, progress and tables. Users' text is printed as it is, never as markup."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TextIO

from cairn.findings import Finding

if TYPE_CHECKING:
    from rich.console import Console

_COLOURS = {"error": "1;31", "warning": "1;33", "good": "1;32", "dim": "2", "bold": "1"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_HEARTBEAT_SECONDS = 30


def paint(text: str, style: str, stream: TextIO | None = None) -> str:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not (stream or sys.stdout).isatty()
    return text if plain else f"\x1b[{_COLOURS[style]}m{text}\x1b[0m"


def printable(text: str) -> str:
    """Control characters made visible, so that a value cannot steer the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def say(text: str) -> None:
    """One line on stderr. A terminal that has gone away must not end a run."""
    with contextlib.suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def console(*, stderr: bool = True) -> Console:
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    # A pipe has no width, and cut cells would lose text.
    width = None if stream.isatty() else 10_000
    return Console(file=stream, width=width, markup=False, highlight=False, emoji=False)


@contextlib.contextmanager
def working(text: str) -> Iterator[Callable[[str], None]]:
    """Show that a long step is alive. Yields a function that replaces the detail shown beside `text`."""
    started, detail, done = time.monotonic(), [""], threading.Event()

    def line() -> str:
        return " ".join(filter(None, (text, detail[0], f"({time.monotonic() - started:.0f} s)")))

    def spin() -> None:
        from rich.text import Text

        with contextlib.suppress(OSError), console().status(Text(line())) as status:
            while not done.wait(0.25):
                status.update(Text(line()))

    def beat() -> None:
        while not done.wait(_HEARTBEAT_SECONDS):
            say(f"  {line()}")

    if not sys.stderr.isatty():
        say(text)
    thread = threading.Thread(target=spin if sys.stderr.isatty() else beat, daemon=True)
    thread.start()
    try:
        yield lambda new: detail.__setitem__(0, new)
    finally:
        done.set()
        thread.join()


def aligned(rows: Sequence[Sequence[str]], right: int | None = None) -> list[str]:
    """Lines with the cells in columns, of which the one numbered `right` is flush right."""
    widths = [max(map(len, column)) for column in itertools.zip_longest(*rows, fillvalue="")]
    return [
        "  ".join(
            cell.rjust(widths[at]) if at == right else cell.ljust(widths[at]) for at, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]


def _folded(cells: Sequence[Sequence[str]]) -> list[str]:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in cells[0]:
        table.add_column(header, overflow="fold")
    for row in cells[1:]:
        table.add_row(*row)
    out = console(stderr=False)
    with out.capture() as captured:
        out.print(table)
    return [line.rstrip() for line in captured.get().splitlines()]


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[printable(str(cell)) for cell in row] for row in (headers, *rows)]
    text = "".join(itertools.chain.from_iterable(cells))
    # rich takes a third of a second for 1,000 rows. Only a terminal's edge, wide signs and line breaks need it.
    plain = text.isascii() and text.isprintable() and not sys.stdout.isatty()
    print("\n".join(aligned(cells) if plain else _folded(cells)))


def print_findings(findings: Iterable[Finding], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    for finding in findings:
        label = paint(finding.severity, finding.severity, stream)
        place = f"{printable(finding.where)}: " if finding.where else ""
        lines = [f"{place}{label}: {printable(finding.message)} {paint(f'[{finding.code}]', 'dim', stream)}"]
        lines += [f"    | {printable(line)}" for line in finding.evidence]
        if finding.fix:
            lines.append(f"    fix: {printable(finding.fix)}")
        with contextlib.suppress(OSError):
            print("\n".join(lines), file=stream, flush=True)
