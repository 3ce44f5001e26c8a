"""The three ways to name a model: Family/Name under the data root, a folder, and run:ID@STEP."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from cairn.files import read_text, read_yaml
from cairn.findings import InputError, error
from cairn.paths import RUN_RECORD
from cairn.recipe import catalogue

_RUN = re.compile(r"run:([^@/]+)(?:@([0-9]{1,9}))?")
_LONGEST_LINEAGE = 64


def model_field(role: str) -> str:
    """Return the recipe's field for a role of `Recipe.all_models`."""
    return role if role == "model" else f"models.{role}"


def run_reference(model: str) -> tuple[str, int | None] | None:
    """Return the run and the step that a model's name stands for, if it names a run."""
    found = _RUN.fullmatch(model)
    return (found[1], int(found[2]) if found[2] else None) if found else None


def is_folder(model: str) -> bool:
    return model.startswith("/")


def is_on_hub(model: str) -> bool:
    return not (is_folder(model) or run_reference(model))


def merged_folder(step: int | None) -> str:
    return f"merged/step-{step}"


def weights_folder(model: str) -> str:
    """Return where the trainer sees a model, relative to the data root."""
    if reference := run_reference(model):
        return f"runs/{reference[0]}/{merged_folder(reference[1])}"
    if is_folder(model):
        return f"weights/folder-{hashlib.sha256(os.fsencode(model)).hexdigest()[:8]}/{PurePosixPath(model).name}"
    return f"weights/{model}"


def weights_path(model: str, root: Path) -> Path:
    return Path(model) if is_folder(model) else root / weights_folder(model)


def base_model(model: str, root: Path | None) -> str:
    """Follow runs back to the model that the first began with. It has the shape of all that were trained from it."""
    for _ in range(_LONGEST_LINEAGE):
        reference = run_reference(model)
        if not (reference and root and (file := root / "runs" / reference[0] / "recipe.yaml").is_file()):
            break
        model = str(read_yaml(file).data.get("model"))
    return model


def is_tiny(model: str, root: Path | None) -> bool:
    """Tell whether a model is the checkpoint of a mock run that trained a generated one."""
    reference = run_reference(model)
    if not (reference and root and (file := root / "runs" / reference[0] / RUN_RECORD).is_file()):
        return False
    record = json.loads(file.read_bytes())
    return bool(record["mock"] and not record["options"].get("real_inputs"))


def model_config(model: str, root: Path | None = None) -> Mapping[str, Any] | None:
    model = base_model(model, root)
    path = weights_path(model, root) / "config.json" if root else None
    if path is None or not path.is_file():
        return catalogue.models().get(model, {}).get("config")
    line = 1
    try:
        if isinstance(config := json.loads(read_text(path)), dict):
            return config
    except (ValueError, RecursionError) as problem:
        line = getattr(problem, "lineno", 1)
    raise InputError(error("model-config", "This is not a JSON object.", f"{path}:{line}", "Download the file again."))
