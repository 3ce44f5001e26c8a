"""Gives each run its own sockets for the weight transfer.

verl names them `/tmp/rl-colocate-zmq-*` after the device or Ray's job number, which two runs on one machine share.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

import zmq

_SHARED_PREFIX = "/tmp/rl-colocate-zmq-"


def install(folder: str) -> None:
    def private(name: Any) -> Any:
        if isinstance(name, str) and name.removeprefix("ipc://").startswith(_SHARED_PREFIX):
            return name.replace(_SHARED_PREFIX, f"{folder}/weights-", 1)
        return name

    def moved(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            return function(*map(private, args), **kwargs)

        return call

    zmq.Socket.bind = moved(zmq.Socket.bind)
    zmq.Socket.connect = moved(zmq.Socket.connect)
    os.remove = moved(os.remove)  # verl unlinks the name first, and that one may belong to a real run
