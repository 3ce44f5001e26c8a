"""SIGTERM handled like Ctrl-C, so that clean-up runs for both."""

from __future__ import annotations

import contextlib
import signal
from collections.abc import Callable, Iterator


class Terminated(KeyboardInterrupt):
    """SIGTERM arrived."""


def signal_behind(stop: KeyboardInterrupt) -> signal.Signals:
    return signal.SIGTERM if isinstance(stop, Terminated) else signal.SIGINT


@contextlib.contextmanager
def handling(handler: Callable[[signal.Signals], None], *numbers: signal.Signals) -> Iterator[None]:
    previous = [signal.signal(number, lambda given, _: handler(signal.Signals(given))) for number in numbers]
    try:
        yield
    finally:
        for number, earlier in zip(numbers, previous, strict=True):
            signal.signal(number, earlier)


@contextlib.contextmanager
def ignoring_hangup() -> Iterator[None]:
    """Outlive the terminal. Unlike SIG_IGN, this is not inherited by the programs that are started meanwhile."""
    with handling(lambda _: None, signal.SIGHUP):
        yield


def raise_on_sigterm() -> contextlib.AbstractContextManager[None]:
    def interrupt(number: signal.Signals) -> None:
        raise Terminated if number == signal.SIGTERM else KeyboardInterrupt

    # SIGINT too: a shell starts background jobs with it ignored.
    return handling(interrupt, signal.SIGINT, signal.SIGTERM)
