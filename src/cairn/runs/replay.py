"""Runs a record again, after listing how the current environment differs from it."""

from __future__ import annotations

import contextlib
import json
import socket
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from cairn import __version__
from cairn.files import Document, validate
from cairn.findings import CairnError, Finding, InputError, MachineError, error
from cairn.host.probe import HostInfo
from cairn.host.reservation import machines_of
from cairn.paths import RUN_RECORD, display_path, expand_home
from cairn.plan import LaunchTarget, ResolvedRun, make_plan, resolve
from cairn.recipe import Recipe, stack_for
from cairn.run_options import RunOptions
from cairn.runs.folder import Run, locate_run
from cairn.runs.kept_code import changed_originals, require_own_copy
from cairn.runs.kept_stack import trusted_stack
from cairn.runs.lifecycle import Launched, Supervision, launch
from cairn.runs.lineage import with_pinned_runs
from cairn.runs.provenance import fingerprint, hub_revisions, input_fingerprints
from cairn.runs.record import Record, read_record
from cairn.runs.starting import describe
from cairn.runs.watching import RunListener
from cairn.runtimes.base import NOT_BUILT
from cairn.runtimes.choice import LOCAL
from cairn.stack import Stack
from cairn.verdict.differences import Difference, record_differences

# These tell where a run was, not what it was.
_HARMLESS = ("host", "options.hosts", "options.device_ids", "options.secrets", "env.CAIRN_", "env.ASCEND_RT_VISIBLE_")


def record_file(name: str, root: Path) -> Path:
    path = expand_home(name)
    return path if path.is_file() else locate_run(name, root) / RUN_RECORD


def open_record(path: Path) -> Run:
    """Read a run, or its record alone under any file name."""
    record = read_record(path)
    if problems := validate(Document(str(path), json.loads(record.to_text())), "run"):
        raise InputError(*problems)
    return Run(path.parent.resolve(), record)


def replay_options(record: Record, given: RunOptions) -> RunOptions:
    """Return the record's options with the flags that were given.

    A record may come from anyone, so by itself it reaches no other host, folder or program, and gains no privilege.
    """
    kept = replace(record.options, hosts=(), sources={}, python=None, privileged=False, secrets=(), device_ids=())
    kept = replace(kept, name=None, wait=False)  # the name stays the old run's
    if record.runtime == LOCAL.name:
        kept = replace(kept, runtime=LOCAL.name)
    if given.runtime == LOCAL.name:
        kept = replace(kept, image=None)
    if given.mock and not record.mock:
        kept = replace(kept, image=None, steps=None)
    return replace(kept, **given.given())


def _installed(resolved: ResolvedRun) -> tuple[ResolvedRun, dict[str, Any]]:
    try:
        installed = resolved.runtime.installed(resolved.recipe, resolved.stack, resolved.options)
    except MachineError as failure:
        if failure.findings[0].code != "no-docker":
            raise
        if resolved.options.may_run_locally:
            return _installed(replace(resolved, runtime=LOCAL))
        return resolved, {"runtime": "Docker is not available"}
    return resolved, {"runtime": resolved.runtime.name, **installed}


def _nodes(record: Record, resolved: ResolvedRun) -> list[dict[str, Any]]:
    """Return chip and driver of each machine; devices are chosen only when the run starts."""
    if resolved.options.mock or not record.nodes:
        return record.nodes if record.mock else []
    nodes = []
    for node, machine in zip(record.nodes, machines_of(resolved.runtime, resolved.options.docker_hosts), strict=False):
        host_info = HostInfo.probe(machine)
        chip = next(iter(host_info.chips.values()), None)
        now = {"chip": chip.name if chip else "", "driver": host_info.driver, "firmware": host_info.firmware}
        nodes.append({**node, "facts": {name: value for name, value in {**node["facts"], **now}.items() if value}})
    return nodes


def _current(record: Record, resolved: ResolvedRun) -> Record:
    """Make the record that a replay would write. What is known only at its start stays as it was, or empty."""
    resolved, installed = _installed(resolved)
    if installed.get("image", {}).get("id") == NOT_BUILT:
        installed["image"] = {**record.image, **installed["image"]}
    options, folder = resolved.options, resolved.root / "runs" / record.id
    current = replace(record, cairn=__version__, host=socket.gethostname(), mock=options.mock, options=options)
    current.set_recipe(resolved.recipe, resolved.stack)
    describe(current, resolved, make_plan(resolved, LaunchTarget(run_id=record.id, run_folder=folder)))
    found = input_fingerprints(resolved)
    names = (name for name in record.inputs if name in found or options.reads_inputs)
    inputs = {name: found.get(name) or fingerprint(resolved.root / name) for name in names}
    current.revisions = hub_revisions(resolved.recipe, resolved.root) if inputs and options.reads_inputs else {}
    return replace(current, env={}, inputs=inputs, nodes=_nodes(record, resolved), **installed)


def _differences(past: Record, present: Record, resume_keys: Sequence[str]) -> list[Difference]:
    # A replay is one attempt with the last settings, so what a resume changed on the way is a difference too.
    found = record_differences([asdict(past), asdict(present)])
    if len(past.attempts) < 2:
        return found
    found = [each for each in found if each.key.removeprefix("argv.") not in resume_keys]
    for attempt in past.attempts[1:]:
        if attempt.from_step:
            prefix = f"before-step-{attempt.from_step + 1}."
            changed = [each for each in attempt.differences if _matters(each["key"]) and each["key"] != "options.steps"]
            found += [Difference(prefix + each["key"], (each["was"], each["now"])) for each in changed]
        if attempt.reset_optimizer:
            found.append(Difference(f"after-step-{attempt.from_step}.optimizer", ("reset", "kept")))
    return found


def _matters(key: str) -> bool:
    return not key.startswith(_HARMLESS) and "device_ids" not in key


def _refuse(differences: Sequence[Difference]) -> None:
    if keys := [each.key for each in differences if _matters(each.key)]:
        message = f"The current environment differs from the recorded run in {', '.join(keys[:5])}."
        raise CairnError(error("differs", message, fix="Restore what differs, or drop --strict to run all the same."))


@dataclass
class Replay:
    file: Path  # of the record
    run: Run
    tell: Callable[[Sequence[Difference]], None]  # called before anything is built, and again if the start shows more
    strict: bool
    differences: list[Difference] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)

    @contextlib.contextmanager
    def resolved(self, root: Path, given: RunOptions) -> Iterator[ResolvedRun]:
        """Resolve the recorded run with the given flags, and list the differences."""
        with tempfile.TemporaryDirectory(prefix="cairn-") as folder:  # for the reward file
            recipe = replace(self.run.recipe(Path(folder)), file=display_path(self.file), files=(self.file,))
            require_own_copy(self.run.folder, recipe, self.run.record.code_files)
            recipe = with_pinned_runs(recipe, root)
            resolved = resolve(recipe, root, replay_options(self.run.record, given), self._stack(recipe))
            self.notes = changed_originals(self.run.record.code_origins, resolved.code, self.run.folder)
            self._note(resolved, _current(self.run.record, resolved), started=False)
            yield resolved

    def _stack(self, recipe: Recipe) -> Stack:
        # A record under another name is not that folder's run.
        return trusted_stack(self.run, recipe) if self.file.name == RUN_RECORD else stack_for(recipe)

    def _note(self, resolved: ResolvedRun, current: Record, *, started: bool) -> None:
        past = self.run.record if started else replace(self.run.record, env={})
        known, self.differences = self.differences, _differences(past, current, resolved.entry_point.resume_keys)
        if (new := [each for each in self.differences if each not in known]) or not started:
            self.tell(new)
        if self.strict:
            is_unbuilt = current.image.get("id") == NOT_BUILT
            _refuse([each for each in self.differences if not (is_unbuilt and each.key == "image.id")])

    def start(self, resolved: ResolvedRun, supervision: Supervision) -> Launched:
        def checked(new: Run) -> contextlib.AbstractContextManager[RunListener]:
            self._note(resolved, new.record, started=True)
            return supervision.listen(new)

        return launch(resolved, replace(supervision, listen=checked), replay_of=self.run)
