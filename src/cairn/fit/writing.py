"""Writes a layout as a recipe that extends the one it was found for."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from cairn.files import Spelled, dump_yaml
from cairn.recipe import Overrides, Recipe
from cairn.recipe.layers import flag_layer
from cairn.recipe.own_files import model_name
from cairn.recipe.recipe import RECIPE_VERSION
from cairn.recipe.starter import reference_to
from cairn.trainers.layouts import Changes


def replaced_flags(recipe: Recipe, changes: Changes) -> list[str]:
    """Return the keys of the user's own --set that a layout gives another value, under any name."""
    keys = [*changes, *sorted(recipe.aliases.named(recipe.settings, {*changes}))]
    return [key for key in keys if key in recipe.settings and recipe.from_command_line(f"settings.{key}")]


def layout_recipe(recipe: Recipe, overrides: Overrides, changes: Changes, path: Path) -> str:
    """Make the text of the file `path`. It holds what the command line changed, too."""
    flags, replaced = flag_layer(overrides), replaced_flags(recipe, changes)
    data: dict[str, Any] = {"version": RECIPE_VERSION, "extends": reference_to(recipe.files[0], path.parent)}
    data["description"] = f"{recipe.name} with {recipe.model}, laid out for {recipe.nodes} x {recipe.devices} devices"
    data |= {"unset": list(flags.unset)} if flags.unset else {}
    for key, entry in flags.entries.items():
        section, _, name = key.partition(".")
        if section == "model":
            data[section] = model_name(entry)
        elif section != "settings":
            data.setdefault(section, {})[name] = entry.value
        elif name not in replaced:
            # A flag's path starts at the working folder, and a recipe's at the recipe.
            file = recipe.named_files.get(name)
            value = str(file) if file else Spelled(entry.spelling) if entry.spelling else recipe.settings[name]
            data.setdefault(section, {})["+" * entry.added + name] = value
    if settings := {**data.pop("settings", {}), **changes}:
        data["settings"] = settings
    return dump_yaml(data)
