"""How the pods of a job talk: each keeps one note in a shared folder that only the user can read.

A pod counts as alive while its note changes. Each reader judges that by its own clock, as pods' clocks may differ.
"""

from __future__ import annotations

import contextlib
import json
import secrets
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cairn.files import write_atomically
from cairn.findings import InputError, error
from cairn.runtimes.platforms import Pod

POLL_SECONDS = 0.2
SILENCE_SECONDS = 120  # NFS may show an old file for a minute
_BEAT_SECONDS = 2.0

Note = dict[str, Any]


class Board:
    def __init__(self, folder: Path, pod: Pod) -> None:
        self.folder, self.pod = folder, pod
        self.id = secrets.token_hex(6)  # tells this process from an earlier one of the same rank
        self._own: Note = {"id": self.id, "beat": 0}
        self._seen: dict[int, tuple[Note, float]] = {}
        self._writing = threading.Lock()

    def _file(self, rank: int) -> Path:
        return self.folder / f"pod-{rank}.json"

    def post(self, **changes: Any) -> None:
        # The next beat tries again, and on a disk that stays full the others see this pod fall silent.
        with self._writing, contextlib.suppress(OSError):
            self._own |= {**changes, "beat": self._own["beat"] + 1}
            write_atomically(self._file(self.pod.rank), json.dumps(self._own))

    def read(self, rank: int) -> Note:
        """Return a pod's note, or an empty one if the pod has left or fallen silent."""
        earlier, since = self._seen.get(rank, ({}, 0.0))
        try:
            note: Note = json.loads(self._file(rank).read_bytes())
        except FileNotFoundError:
            note = {}
        except (OSError, ValueError):  # NFS, while the file is being replaced
            note = earlier
        if note != earlier:
            self._seen[rank] = note, (since := time.monotonic())
        return note if time.monotonic() - since < SILENCE_SECONDS else {}

    def wipe(self) -> None:
        """Remove the other pods' notes. Those that come back are from pods that are alive."""
        for rank in range(1, self.pod.size):
            self._file(rank).unlink(missing_ok=True)

    @contextlib.contextmanager
    def present(self) -> Iterator[None]:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        if self.folder.stat().st_mode & 0o006:
            message = "This folder is open to every user, and the pods get their commands and Ray's token through it."
            fix = "Put the data root on storage that keeps file modes, or mount it for your user alone."
            raise InputError(error("open-folder", message, str(self.folder), fix))
        leaving = threading.Event()

        def beat() -> None:
            while not leaving.wait(_BEAT_SECONDS):
                self.post()

        self.post()
        beating = threading.Thread(target=beat, daemon=True)
        beating.start()
        try:
            yield
        finally:
            leaving.set()
            beating.join()
            self._file(self.pod.rank).unlink(missing_ok=True)
            if self.pod.rank == 0:
                with contextlib.suppress(OSError):
                    self.folder.rmdir()
