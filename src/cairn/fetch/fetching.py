"""Fetches a recipe's inputs, after checking what is missing and whether it fits."""

from __future__ import annotations

import contextlib
import functools
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cairn.fetch.caches import Cached, cached_copies
from cairn.fetch.hubs import HUBS, Hub, HubChoice, HubFile, Snapshot, hub_error, open_hub, public_address
from cairn.fetch.items import Item, items_of
from cairn.fetch.sync import FolderSync
from cairn.fetch.transfer import Digest
from cairn.fetch.wanted import Wanted
from cairn.files import locked
from cairn.findings import Finding, InputError, MachineError, did_you_mean, error, warning
from cairn.inputs.fetch_record import OWN_FOLDER, FetchRecord
from cairn.inputs.integrity import data_findings
from cairn.recipe import Recipe
from cairn.sizes import human_size
from cairn.terminal import working

_SPARE_BYTES = 64 << 20


@dataclass
class Outcome:
    name: str
    kind: str
    folder: Path
    status: str  # present, verified, damaged, linked, downloaded; with a plan also to-link and to-download
    revision: str | None = None
    bytes: int = 0  # downloaded, or with a plan still to download
    findings: list[Finding] = field(default_factory=list)


def fetch(
    wanted: Wanted,
    root: Path,
    hub: str | None,
    endpoint: str | None,
    *,
    revisions: Sequence[str] = (),
    only: str | None = None,
    verify: bool = False,
    plan: bool = False,
) -> tuple[list[Outcome], list[Finding]]:
    # `revisions` are NAME=REVISION, or a bare one for the trained model.
    if only not in (None, "weights", "data", "config"):
        raise InputError(
            error("usage", f"--only takes weights, data or config, not {only!r}.", "--only", "Give one of them.")
        )
    recipe, choice = wanted.recipe, open_hub(hub, endpoint)
    items = items_of(recipe, root, config_only=only == "config")
    # A revision belongs to its hub, so a run's inputs come from the hubs that it had them from.
    known = {item.name: of for item in items if (of := (wanted.recorded or {}).get(item.name))}
    known = {name: of for name, of in known.items() if of["hub"] in HUBS and (not hub or of["hub"] == choice.name)}
    recorded = [f"{name}={of['revision']}" for name, of in known.items()]
    chosen = _revisions([*recorded, *revisions], recipe, items)
    items = [item for item in items if only is None or (only == "data") != (item.kind == "model")]
    hubs = {name: open_hub(of["hub"], endpoint) for name, of in known.items()}
    connect = functools.cache(HubChoice.connect)
    syncs = [
        _prepare(item, chosen.get(item.name), root, functools.partial(connect, hubs.get(item.name, choice)))
        for item in items
    ]
    _require_space([sync for sync in syncs if sync])
    outcomes = [
        (_planned(sync) if plan else _fill(sync)) if sync else _present(item, verify)
        for item, sync in zip(items, syncs, strict=True)
    ]
    own = [] if only in ("weights", "config") else data_findings(recipe, root, own_only=True)
    if wanted.recorded is not None and (loose := [item.name for item in items if item.name not in chosen]):
        message = f"The run recorded no revision of {', '.join(loose)} on this hub, so these may be other files."
        own.append(warning("not-examined", message, fix="`cairn replay RUN --plan` compares them with the run's."))
    return outcomes, [*(finding for outcome in outcomes for finding in outcome.findings), *own]


def _revisions(given: Sequence[str], recipe: Recipe, items: Sequence[Item]) -> Mapping[str, str]:
    pairs = {name or recipe.model: revision for name, _, revision in (text.rpartition("=") for text in given)}
    names = [item.name for item in items]
    for name, revision in pairs.items():
        if name not in names or not revision or ".." in revision:
            fix = did_you_mean(name, set(names) - {name}) or f"Write NAME=REVISION, for one of {', '.join(names)}."
            raise InputError(error("usage", f"{name}={revision} is no revision of an input.", "--revision", fix))
    return pairs


def _prepare(item: Item, revision: str | None, root: Path, connect: Callable[[], Hub]) -> FolderSync | None:
    # None if the folder needs nothing. A hub is asked only when neither the folder nor a cache will do.
    if item.folder.is_symlink() and not item.folder.exists():
        message = f"This is a link to {item.folder.readlink()}, which is missing."
        raise MachineError(error("broken-link", message, str(item.folder), "Mount that disk, or remove the link."))
    earlier = FetchRecord.read(item.folder)
    if item.config_only and revision and earlier and revision != earlier.revision and any(item.folder.glob("*model*")):
        message = f"The folder holds files of another revision, {earlier.revision[:12]}, which must not be mixed."
        raise InputError(error("usage", message, "--only config", "Fetch the whole model at that revision."))
    unfinished = earlier and not (earlier.complete and all((item.folder / name).exists() for name in earlier.files))
    if (
        (item.config_only or not unfinished)
        and not item.problems()
        and revision in (None, earlier and earlier.revision)
    ):
        return None
    caches = cached_copies(item.repo, item.kind, revision or (earlier and earlier.revision) or None, root)
    if item.data_files and not revision and not item.data_files.keys() & item.data_files.values():
        caches.insert(0, Cached("clone", "", item.folder))  # a clone of the repository, with the files under its names
    if whole := next((cached for cached in caches if item.is_whole_in(cached.folder)), None):
        record = FetchRecord(whole.hub, "", item.repo, whole.revision)
        sync = FolderSync(item, _cached_snapshot(item, whole), record, earlier, None)
        sync.sort_files([whole.folder], trusted=True)
    else:
        hub = connect()
        # A repair keeps to the revision that the folder has.
        kept = earlier.revision if earlier and earlier.hub == hub.name else None
        snapshot = _hub_snapshot(item, hub, revision or kept)
        record = FetchRecord(hub.name, public_address(hub.endpoint), snapshot.repo, snapshot.revision)
        sync = FolderSync(item, snapshot, record, earlier, hub)
        sync.sort_files([cached.folder for cached in caches])
    return sync


def _cached_snapshot(item: Item, cached: Cached) -> Snapshot:
    # With no hub to ask, a file's own hash stands for the hub's.
    names = item.choose(path.name for path in cached.folder.iterdir() if path.is_file()).values()
    with working(f"Hashing {item.name} in {cached.folder}"):
        digests = {name: Digest.of(cached.folder / name) for name in names}
    return Snapshot(item.repo, item.kind, cached.revision, {n: HubFile(d.size, d.sha256) for n, d in digests.items()})


def _hub_snapshot(item: Item, hub: Hub, revision: str | None) -> Snapshot:
    try:
        with working(f"Asking {public_address(hub.endpoint)} for {item.repo}"):
            snapshot = hub.snapshot(item.repo, item.kind, revision)
    except Exception as problem:  # each client has errors of its own, and those of its HTTP library
        raise hub_error(hub, item.repo, problem) from None
    needed = item.data_files.values() or ["config.json"]
    if missing := [name for name in needed if name not in snapshot.files]:
        message = f"{snapshot.repo} at {snapshot.revision[:12]} has no {', '.join(missing)}."
        raise MachineError(error("not-on-hub", message, fix="Try another --revision or --hub."))
    return snapshot


def _require_space(syncs: Sequence[FolderSync]) -> None:
    # Links may put folders on different disks.
    by_disk: dict[int, tuple[Path, int]] = {}
    for sync in (sync for sync in syncs if sync.downloads):
        place = next(path for path in (sync.item.folder, *sync.item.folder.parents) if path.exists())
        first, needed = by_disk.get(disk := place.stat().st_dev, (place, 0))
        by_disk[disk] = first, needed + sync.bytes_needed
    for place, needed in by_disk.values():
        if needed + _SPARE_BYTES > (free := shutil.disk_usage(place).free):
            message = f"The download needs {human_size(needed + _SPARE_BYTES)}, and {human_size(free)} is free."
            raise MachineError(error("disk-full", message, str(place), "Free some space, or choose --data-path."))


def _alone_in(folder: Path) -> contextlib.AbstractContextManager[None]:
    return locked(folder / OWN_FOLDER / "lock", f"Waiting for another fetch into {folder}")


def _fill(sync: FolderSync) -> Outcome:
    item = sync.item
    with _alone_in(item.folder):
        now = FetchRecord.read(item.folder)
        finished_meanwhile = now and now != sync.earlier and now.complete and now.revision == sync.record.revision
        if finished_meanwhile and not item.problems():
            return _present(item, verify=False)
        sync.run()
    findings, status = sync.findings, "downloaded" if sync.downloads else "linked" if sync.links else "present"
    if problems := item.problems():
        message, fix = f"{item.name} is not usable as the hub has it.", "Choose another --revision, or add the files."
        findings, status = [*findings, error("bad-download", message, str(item.folder), fix, problems)], "damaged"
    return Outcome(item.name, item.kind, item.folder, status, sync.record.revision, sync.received, findings)


def _planned(sync: FolderSync) -> Outcome:
    item, status = sync.item, "to-download" if sync.downloads else "to-link" if sync.links else "present"
    return Outcome(item.name, item.kind, item.folder, status, sync.record.revision, sync.bytes_needed)


def _present(item: Item, verify: bool) -> Outcome:
    record = FetchRecord.read(item.folder)
    outcome = Outcome(item.name, item.kind, item.folder, "present", record.revision if record else None)
    if verify and not record:
        message = f"{item.name} was not verified: Cairn did not fetch it, so no hashes are recorded."
        fix = f"Add --revision {item.name}=main (master on ModelScope) to compare it with the hub."
        outcome.findings.append(warning("not-examined", message, str(item.folder), fix))
    elif verify and record:
        with working(f"Verifying {item.name}"):
            changed = [n for n, f in record.files.items() if Digest.of(item.folder / n).sha256 != f["sha256"]]
        outcome.status = "damaged" if changed else "verified"
        if changed:
            message, fix = (
                f"Files of {item.name} have changed since they were fetched.",
                "Delete them, and fetch again.",
            )
            outcome.findings.append(error("changed-input", message, str(item.folder), fix, changed))
    return outcome
