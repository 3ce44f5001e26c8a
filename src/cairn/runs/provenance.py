"""What a record needs in order to tell whether a later run has the same inputs: fingerprints and seeds."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cairn.images.lock import digest_of
from cairn.inputs.fetch_record import FetchRecord
from cairn.plan import ResolvedRun
from cairn.recipe import Recipe, data_files, weights_folder, weights_path
from cairn.recipe.layout import further_inputs
from cairn.recipe.models import is_on_hub

METHOD = "sampled-sha256-1"  # a change to any figure below needs a new name
_WHOLE_FILE_BYTES = 64 << 20
_WHOLE_BUDGET_BYTES = 256 << 20
_SAMPLES, _SAMPLE_BYTES, _END_BYTES = 32, 16 << 10, 256 << 10
_MAX_LISTED_FILES = 256


def _files(root: Path) -> Iterator[tuple[str, Path]]:
    # Hidden files are left out: download tools keep their dates and locks there.
    seen = {root.resolve()}
    for folder, folders, names in os.walk(root, followlinks=True):
        targets = {
            name: Path(folder, name).resolve() for name in sorted(folders) if not name.startswith((".", "__pycache__"))
        }
        folders[:] = [name for name, target in targets.items() if target not in seen]
        seen.update(targets.values())
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            if path.is_file():
                yield os.fsencode(path.relative_to(root)).decode(errors="backslashreplace"), path


def _describe(path: Path, size: int, whole: bool) -> dict[str, Any]:
    digest = hashlib.sha256()
    try:
        with path.open("rb", buffering=0) as file:
            if whole:
                while block := file.read(1 << 20):
                    digest.update(block)
            else:
                # The ends hold a safetensors file's table of tensors and a parquet file's statistics.
                spans = [(size * index // (_SAMPLES + 1), _SAMPLE_BYTES) for index in range(1, _SAMPLES + 1)]
                for offset, length in [(0, _END_BYTES), *spans, (size - _END_BYTES, _END_BYTES)]:
                    digest.update(os.pread(file.fileno(), length, offset))
    except OSError:
        return {"bytes": size, "unreadable": True}
    return {"bytes": size, "sha256" if whole else "sampled": digest.hexdigest()}


def fingerprint(path: Path) -> dict[str, Any]:
    """Return a file's or folder's identity, from names, sizes and content alone, so that a copy has the same one.

    Small files are hashed whole, smallest first within a budget; of each other file 1 MiB is read.
    """
    if not path.exists():
        return {"method": METHOD, "digest": None, "bytes": 0, "count": 0, "files": {}}
    found = _files(path) if path.is_dir() else [(".", path)]
    files = sorted((file.stat().st_size, name, file) for name, file in found)
    total, jobs = 0, {}
    with ThreadPoolExecutor(8) as pool:  # on a network disk the wait is for each read, not for its bytes
        for size, name, file in files:
            total += size
            whole = size <= 4 * _END_BYTES or (size <= _WHOLE_FILE_BYTES and total <= _WHOLE_BUDGET_BYTES)
            jobs[name] = pool.submit(_describe, file, size, whole)
    described = {name: jobs[name].result() for name in sorted(jobs)}
    return {
        "method": METHOD,
        "digest": digest_of(described),
        "bytes": total,
        "count": len(described),
        "files": described if len(described) <= _MAX_LISTED_FILES else {},
    }


def _checkout_digest(folder: Path, package: str) -> str:
    """Identify a package with its plug-ins and the programs beside it, such as slime's train.py."""
    parts = [folder / package, *folder.glob(f"{package}_plugins"), *folder.glob("*.py")]
    return digest_of({part.name: fingerprint(part)["digest"] for part in parts})


def code_fingerprints(sources: Mapping[str, str]) -> dict[str, str | None]:
    return {name: _checkout_digest(Path(folder), name) for name, folder in sources.items()}


def input_fingerprints(run: ResolvedRun) -> dict[str, Any]:
    """Identify the weights and data that a run reads. What a mock run generates follows from its recipe."""
    recipe, root = run.recipe, run.root
    sources = {weights_folder(model): weights_path(model, root) for model in recipe.all_models.values()}
    sources |= {file: root / file for split in recipe.data for file in data_files(recipe, split)}
    if run.mock and not run.mock.real_inputs:
        sources = {name: path for name, path in sources.items() if name in run.mock.kept_inputs}
    sources |= {name: root / name for name in further_inputs(recipe).values() if (root / name).exists()}
    return {name: fingerprint(path) for name, path in sources.items()}


def hub_revisions(recipe: Recipe, root: Path) -> dict[str, dict[str, str]]:
    """Say where each model and dataset came from, if `fetch` brought it."""
    folders = {model: weights_folder(model) for model in recipe.all_models.values() if is_on_hub(model)}
    folders |= {name: name for names in recipe.data.values() for name in names if "/" not in name}
    fetched = {name: FetchRecord.read(root / folder) for name, folder in folders.items()}
    return {
        name: {"hub": record.hub, "repo": record.repo, "revision": record.revision}
        for name, record in fetched.items()
        if record and record.complete and record.revision
    }


def seeds(recipe: Recipe, main_seeds: Iterable[str]) -> dict[str, Any]:
    """Return every seed that the recipe sets. None stands for a main seed that it leaves to the trainer."""
    given = {key: value for key, value in recipe.settings.items() if key.endswith("seed")}
    variables = {name: value for name, value in recipe.env.items() if name.endswith("SEED")}
    return {**dict.fromkeys(main_seeds), **given, **variables}
