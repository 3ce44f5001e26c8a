"""From a path or a shipped name to a `Recipe`: inheritance, removals and overrides."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from cairn.files import Document, read_yaml
from cairn.findings import CairnError, Finding, InputError, did_you_mean, error
from cairn.places import RECIPES, display_path
from cairn.recipe import catalogue
from cairn.recipe.layers import Entry, Layer, file_layer, flag_layer, parents
from cairn.recipe.model import Overrides, Recipe, Reward

MAX_ANCESTORS = 16
_REQUIRED = {
    "stack.trainer": "stack: {trainer: verl, cann: 8.x}",
    "stack.cann": "stack: {trainer: verl, cann: 8.x}",
    "hardware.chip": "hardware: {chip: a2, nodes: 1, devices: 8}",
    "hardware.devices": "hardware: {chip: a2, nodes: 1, devices: 8}",
    "model": "model: Qwen/Qwen3-8B-Base",
    "data.train": "data: {train: gsm8k}",
}


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(RECIPES.glob("*.yaml"))}


def find_recipe(name: str, folder: Path = Path(), where: str = "", but: Path | None = None) -> Path:
    """A file relative to `folder`, else a shipped recipe or base. A file never stands for its own parent (`but`)."""
    if name == "-" and not where:
        return Path(name)
    shipped = name.removeprefix("recipes/")
    candidates = [folder / Path(name).expanduser(), RECIPES / shipped, RECIPES / f"{shipped}.yaml"]
    try:
        found = [path for path in candidates if path.exists() and not path.is_dir()]
    except (OSError, ValueError):
        found = []
    if found:
        return next((path for path in found if path.resolve() != but), found[0])
    known = [*shipped_recipes(), *(f"base/{path.stem}" for path in RECIPES.glob("base/*.yaml"))]
    fix = did_you_mean(shipped.removesuffix(".yaml"), known) or "`cairn list` names the shipped recipes."
    raise InputError(error("no-recipe", f"{name} is neither a file nor a shipped recipe.", where, fix))


def _ancestry(document: Document, path: Path) -> list[Layer]:
    """The layers of a file and its ancestors, oldest first."""
    layers, seen = [], [path.resolve()]
    while True:
        layers.append(file_layer(document, path.absolute().parent))
        if "extends" not in document.data:
            return layers[::-1]
        where = document.where("extends")
        path = find_recipe(document.data["extends"], path.parent, where, but=seen[-1]).resolve()
        if path in seen:
            circle = " -> ".join(display_path(step) for step in [*seen, path])
            raise InputError(error("extends-cycle", f"Recipes extend in a cycle: {circle}.", where, "Remove one link."))
        if len(layers) > MAX_ANCESTORS:
            raise InputError(error("too-deep", f"More than {MAX_ANCESTORS} ancestors.", where, "Merge some bases."))
        seen.append(path)
        document = read_yaml(path)


def _merge(layers: list[Layer]) -> tuple[dict[str, Entry], list[Finding]]:
    merged: dict[str, Entry] = {}
    findings = [finding for layer in layers for finding in layer.findings]
    for layer in layers:
        present = {name for key in merged for name in (key, *parents(key))}
        for key, where in layer.unset.items():
            if key not in present:
                fix = did_you_mean(f"settings.{key}" if f"settings.{key}" in present else key, present)
                findings.append(error("unset", f"There is no {key} to remove.", where, fix or "Drop the entry."))
        # A value replaces an inherited section of its name, and a key inside a section an inherited value.
        replaced = {*layer.unset, *(key for key, entry in layer.entries.items() if entry.value != {})}
        opened = {parent for key in layer.entries for parent in parents(key)}
        kept = {
            key: entry
            for key, entry in merged.items()
            if key not in layer.unset and key not in opened and replaced.isdisjoint(parents(key))
        }
        merged = {**kept, **{key: e for key, e in layer.entries.items() if e.value != {} or key not in present}}
    return merged, findings


def _head_findings(entries: dict[str, Entry], file: str) -> list[Finding]:
    findings = [
        error("incomplete", f"The recipe gives no {key}.", f"{file}:1", f"Add, for example, `{example}`.")
        for key, example in _REQUIRED.items()
        if key not in entries
    ]
    if (function := entries.get("reward.function")) and "reward.file" not in entries:
        findings.append(error("incomplete", "reward names no file.", function.where, "Add `file: reward.py`."))
    if (reward := entries.get("reward.file")) and not reward.value.is_file():
        message = f"The reward file {display_path(reward.value)} does not exist."
        findings.append(error("reward-file", message, reward.where, "Give its path relative to the recipe."))
    for entry in filter(None, (entries.get("data.train"), entries.get("data.val"))):
        for name in _names(entry.value):
            if "/" not in name and name not in catalogue.datasets():
                own = f"For your own data write FOLDER/FILE under the data root, such as {name}/train.parquet."
                fix = f"{did_you_mean(name, catalogue.datasets())} {own}".strip()
                findings.append(error("unknown-dataset", f"{name} is not in the catalogue.", entry.where, fix))
    return findings


def _names(value: Any) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def recipe_from_document(document: Document, path: Path, overrides: Overrides | None = None) -> Recipe:
    """Resolve a parsed recipe as if it were the file at `path`."""
    entries, findings = _merge([*_ancestry(document, path), flag_layer(overrides or Overrides())])
    if findings := findings + _head_findings(entries, document.name):
        raise CairnError(*findings)

    def section(name: str) -> dict[str, Entry]:
        return {key.partition(".")[2]: entry for key, entry in entries.items() if key.startswith(f"{name}.")}

    def values(name: str) -> dict[str, Any]:
        return {key: entry.value for key, entry in section(name).items()}

    settings = section("settings")
    return Recipe(
        name="stdin" if str(path) == "-" else path.stem,
        file=document.name,
        trainer=entries["stack.trainer"].value,
        cann=entries["stack.cann"].text,
        **{"nodes": 1, **values("hardware")},
        **{key: entries[key].value for key in ("model", "description", "source") if key in entries},
        models=values("models"),
        data={split: _names(value) for split, value in values("data").items()},
        reward=Reward(**values("reward")) if "reward.file" in entries else None,
        env={name: entry.text for name, entry in section("env").items()},
        settings=values("settings"),
        added=frozenset(key for key, entry in settings.items() if entry.added),
        spellings={key: entry.spelling for key, entry in settings.items() if entry.spelling is not None},
        accept=values("accept"),
        expect=values("expect"),
        origins={key: entry.where for key, entry in entries.items()},
    )


def load_recipe(name: str | Path, overrides: Overrides | None = None) -> Recipe:
    """Load a recipe by path or shipped name.

    Raises `InputError` for what cannot be read, and `CairnError` for a readable recipe that is invalid.
    """
    path = find_recipe(str(name))
    return recipe_from_document(read_yaml(path), path, overrides)
