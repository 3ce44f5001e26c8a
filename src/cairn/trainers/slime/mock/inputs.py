"""Describes, for the mock launcher, the tiny model and the rows that stand in for a recipe's."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from cairn.inputs.integrity import fetch_command
from cairn.recipe import catalogue, data_file, weights_folder, weights_path
from cairn.recipe.layout import row_slice
from cairn.recipe.models import is_tiny
from cairn.trainers.base import Change
from cairn.trainers.mock_edits import never
from cairn.trainers.slime.flags import flag_words
from cairn.trainers.slime.mock.edits import Edits
from cairn.trainers.slime.model_flags import FAMILIES, model_flags, shape_flags
from cairn.trainers.slime.rewards import OWN_REWARD, OWN_ROLLOUT, SCORERS, scorer_name
from cairn.trainers.tiny_model import parts_of, tiny_config, tiny_sizes

_VOCABULARY = 512  # Megatron pads none of it, at up to 4 tensor-parallel ranks
_CONVERTED = "mock/converted"
_ROWS = {"train": 512, "val": 18}
_TINY = "the tiny model's"


def describe_model(edits: Edits) -> dict[str, Any]:
    """Return the launcher's `models`, and in raw mode its `conversion`."""
    recipe, real = edits.original, edits.real.config or {}
    if "model_type" not in real:
        fix = f"{fetch_command(recipe, '--only', 'config')} gets its config.json."
        raise edits.unsupported(f"The architecture of {recipe.model} is unknown.", recipe.where("model"), fix)
    if real["model_type"] not in FAMILIES:
        message = f"For {recipe.trainer} the mock shrinks {', '.join(FAMILIES)}, and not {real['model_type']}."
        raise edits.unsupported(message, recipe.where("model"), "Mock the rest with --model Qwen/Qwen3-30B-A3B.")
    splits = (edits.size(f"{kind}-model-parallel-size") for kind in ("tensor", "pipeline", "expert"))
    sizes, folder = tiny_sizes(next(splits), next(splits), next(splits), 0), weights_folder(recipe.model)
    config = tiny_config(real, sizes) | {"vocab_size": _VOCABULARY}
    flags, real_flags = model_flags(config, recipe.accelerator), model_flags(real, recipe.accelerator)
    for flag in (*shape_flags(config), *({"moe-layer-freq"} & flags.keys())):
        if flags[flag] != real_flags.get(flag):  # so a wrong value of the user's stays
            edits.set(flag, flags[flag], _TINY, never)
    edits.remove("padded-vocab-size", _TINY)
    edits.cap("recompute-num-layers", 1, _TINY, never)
    edits.features += parts_of(config)
    tiny = f"{config['model_type']}, {config['num_hidden_layers']} layers of width {config['hidden_size']}"
    edits.changes.append(Change("model", recipe.model, tiny, "generated, with the same architecture"))
    if edits.root and weights_path(recipe.model, edits.root).is_dir():
        edits.own_inputs[folder] = weights_path(recipe.model, edits.root)
    if is_tiny(recipe.model, edits.root):
        fix = "Mock this recipe with the model that the earlier run began from."
        raise edits.unsupported(f"{recipe.trainer}'s mock always generates its model.", recipe.where("model"), fix)
    model = {"path": folder, "config": config, "sizes": sizes}
    return {"models": [model], **_describe_roles(edits, flags)}


def _describe_roles(edits: Edits, flags: dict[str, Any]) -> dict[str, Any]:
    """The reference and the critic start from the tiny model too."""
    recipe, is_raw = edits.recipe, not edits.settings.bridge
    for role, name in recipe.models.items():
        edits.changes.append(Change(f"models.{role}", name, "the tiny model", "converted" if is_raw else "the same"))
    edits.use(replace(recipe, models=dict.fromkeys(recipe.models, _CONVERTED) if is_raw else {}))
    if not (is_raw and recipe.models):
        return {}
    edits.remove("ref-ckpt-step", "the converted checkpoint has one step")
    used = {flag: edits.get(flag) for flag in (*flags, "no-gradient-accumulation-fusion")}
    words = [word for flag, value in used.items() for word in flag_words(recipe.trainer, flag, value)]
    places = {"source": weights_folder(recipe.model), "path": weights_folder(_CONVERTED)}
    return {"conversion": {"trainer": recipe.trainer, "flags": words, **places}}


def describe_data(edits: Edits, module: str) -> dict[str, Any]:
    """Return the launcher's `data`, `styles` and `probe`."""
    settings, recipe = edits.settings, edits.recipe
    is_own = bool(recipe.reward) or any(map(edits.get, OWN_REWARD))
    scorer = None if is_own else SCORERS.get(scorer_name(settings))
    source, files = "your reward" if is_own else str(edits.get("rm-type") or "no reward"), dict[str, dict[str, Any]]()
    for split, names in recipe.data.items():
        edits.changes.append(Change(f"data.{split}", ", ".join(names), f"{_ROWS[split]} small sums", "generated"))
        prompt, label = settings.columns(split)
        for name, path in ((name, data_file(name, split)) for name in names):
            if edits.root and (edits.root / path).is_file():
                edits.own_inputs[path] = edits.root / path
            elif name not in catalogue.datasets():
                edits.swap("data", f"the columns of {name} are guessed")
            described = {
                "path": path,
                "split": split,
                "rows": _ROWS[split],
                "layout": "slime" if settings.generates else "dialogue",
                "sources": [source],
                "prompt_key": prompt,
                "label_key": label or "label",
                "is_text": not edits.get("apply-chat-template"),
                "unsolvable": split == "train" and "dynamic-sampling" in edits.features,
                "is_guessed": is_own and path not in edits.own_inputs,
            }
            files.setdefault(path, described)
    whole = {split: tuple(name.removesuffix(row_slice(name)) for name in names) for split, names in recipe.data.items()}
    edits.use(replace(recipe, data=whole))
    style = "boxed" if str(edits.get("rm-type")).startswith("boxed_") and scorer else scorer and scorer.style
    probe = _describe_probe(edits, module) if edits.own_inputs or not style else None
    return {"data": list(files.values()), "styles": {source: style or "any"}, "probe": probe}


def _describe_probe(edits: Edits, module: str) -> dict[str, Any] | None:
    if edits.get("data-source-path") or not edits.settings.generates:
        return None
    # Such code may score a sample by itself, or needs its whole group.
    if scores := not any(map(edits.get, (*OWN_ROLLOUT, "group-rm"))):
        edits.features.append("scorer")
    return {"program": "cairn_mock.probe.slime", "module": module, "scores": scores}
