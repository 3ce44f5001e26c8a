"""Lets the engine tell the samples of one prompt apart in the same way in every run.

Their requests are equal but for a random id, and reach the replicas in any order. The trainer does start one asyncio
task per sample, in the order of the batch. So an id that is drawn inside a task carries that task's number in its first
four bytes, and the engine seeds the sample with it. The other 90 random bits keep the id unique.
"""

from __future__ import annotations

import asyncio
import os
import uuid

_BYTES = 4


def _task_number() -> int | None:
    try:
        task = asyncio.current_task()
    except RuntimeError:  # no event loop in this thread
        return None
    number = task.get_name().removeprefix("Task-") if task else ""
    return int(number) if number.isdecimal() else None


def uuid4() -> uuid.UUID:
    number = _task_number()
    head = os.urandom(_BYTES) if number is None else (number % 256**_BYTES).to_bytes(_BYTES, "big")
    return uuid.UUID(bytes=head + os.urandom(16 - _BYTES), version=4)


def repeatable_part(request_id: str) -> str:
    return request_id[: 2 * _BYTES]


def install() -> None:
    uuid.uuid4 = uuid4
