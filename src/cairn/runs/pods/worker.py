"""A pod that is not the first: it reserves its devices and runs its node when the first pod says so."""

from __future__ import annotations

import contextlib
import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cairn.files.locks import locked
from cairn.findings import CairnError, MachineError, error
from cairn.host.network import own_interfaces
from cairn.host.reservation import reserve
from cairn.paths import SUPERVISOR_LOCK
from cairn.plan import ResolvedRun
from cairn.plan.environment import RAY_TOKEN
from cairn.runs.pods.board import POLL_SECONDS, Board, Note
from cairn.runtimes.base import Handle, Job, RuntimeEnvironment
from cairn.runtimes.plan import Node, Plan
from cairn.terminal import say


class _Worker:
    def __init__(self, resolved: ResolvedRun, board: Board, scratch: Path) -> None:
        self.resolved, self.board, self.scratch, self.rank = resolved, board, scratch, board.pod.rank
        self.environment: RuntimeEnvironment | None = None
        self.answered: str | None = None
        self.started: str | None = None  # the token of the last attempt that this pod took part in
        self.job: Job | None = None

    def answer(self, request: str) -> None:
        run, self.answered = self.resolved, request
        try:
            # A mock node in a network namespace of its own could not reach the head.
            self.environment = replace(run.runtime.provide(run.recipe, run.stack, run.options), isolate=False)
            node = Node() if run.options.mock else reserve(run.allocation, self.scratch)[0]
            interfaces = [(each.name, str(each.address)) for each in own_interfaces(run.recipe.env)]
        except CairnError as problem:
            self.board.post(answers=request, refusal=[finding.to_json() for finding in problem.findings])
            return
        own = {"device_ids": node.device_ids, "env": node.env, "gpus": node.gpus, "facts": node.facts}
        self.board.post(
            answers=request, refusal=[], node=own, interfaces=interfaces, packages=self.environment.packages
        )

    def start(self, orders: Note) -> None:
        own, self.started = orders["nodes"][str(self.rank)], orders["token"]
        handle = Handle(orders["token"], "", self.scratch, [None], [Path(own["log"])], [own["offset"]])
        plan = Plan(
            image="",
            argv=tuple(own["argv"]),
            env=own["env"],
            mounts=(),
            nodes=(Node(),),
            workdir=orders["workdir"],
            network="host",
            shm_bytes=0,
            mock=self.resolved.options.mock,
            python_path=tuple(orders["python_path"]),
        )
        secrets = {name: os.environ[name] for name in orders["secrets"] if name in os.environ}
        self.job = self.resolved.runtime.job(handle, self.environment)
        self.board.post(running=self.started)
        self.job.start(plan, {**secrets, RAY_TOKEN: orders["ray_token"]})
        say(f"Node {self.rank} has started. Log: {own['log']}")

    def stop(self) -> None:
        if self.job:
            self.job.close()
            self.job = None
            self.board.post(running=None)

    def follow(self, head: Note) -> None:
        orders = head.get("orders") or {"token": None, "nodes": {}}
        if orders["token"] != self.started:
            self.stop()
        if self.rank < head.get("nodes", 0) and head["request"] != self.answered:
            self.answer(head["request"])
        elif str(self.rank) in orders["nodes"] and orders["token"] != self.started:
            self.start(orders)
        elif self.job and (ended := self.job.exits()[0]):
            self.board.post(ended=self.started, exit_code=ended.code)
            self.stop()


@contextlib.contextmanager
def _working(resolved: ResolvedRun, board: Board) -> Iterator[_Worker]:
    # The lock keeps this pod's devices reserved.
    with tempfile.TemporaryDirectory(prefix="cairn-pod-") as scratch, locked(Path(scratch, SUPERVISOR_LOCK)):
        worker = _Worker(resolved, board, Path(scratch))
        try:
            yield worker
        finally:
            worker.stop()


def serve(resolved: ResolvedRun, board: Board) -> Note:
    """Follow the first pod until it says how the run ended. If it is replaced, follow the new one."""
    seconds = resolved.options.join_seconds
    deadline = time.monotonic() + seconds
    with _working(resolved, board) as worker:
        while True:
            head = board.read(0)
            if board.id not in head.get("members", ()):
                worker.stop()
            elif outcome := head.get("outcome"):
                return dict(outcome)
            else:
                worker.follow(head)
            if head:
                deadline = time.monotonic() + seconds
            elif time.monotonic() > deadline:
                fix = "Read its output. All pods need the same command, and the same data root on shared storage."
                raise MachineError(
                    error("node-absent", f"There is no sign of pod 0 for {seconds} s.", str(board.folder), fix)
                )
            time.sleep(POLL_SECONDS)
