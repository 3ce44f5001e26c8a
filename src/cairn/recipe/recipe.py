from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from cairn.files import Spelled, dump_yaml
from cairn.recipe.aliases import Aliases, aliases_for
from cairn.stack import Chip, all_chips

RECIPE_VERSION = 1
CODE = "code"  # in a run's folder
_LOOSE_FILES = "named-files"  # in it; the dash keeps them from being imported in place of another module


class Precedence(IntEnum):
    """What gave a value, weakest first. Run records store the numbers."""

    SOME_FILE = 0  # in a run record that does not say which
    BASE = 1
    RECIPE = 2
    FLAG = 3
    CAIRN = 4  # a change for one run, such as mock mode's


@dataclass(frozen=True)
class Overrides:
    """What the command line changes in a recipe."""

    set: tuple[str, ...] = ()  # KEY=VALUE
    unset: tuple[str, ...] = ()
    env: tuple[str, ...] = ()  # NAME=VALUE
    model: str | None = None
    cann: str | None = None
    trainer_version: str | None = None
    chip: str | None = None
    nodes: int | None = None
    devices: int | None = None
    validation: tuple[str, ...] = ()  # in place of data.val


@dataclass(frozen=True)
class Reward:
    file: Path  # on this machine
    function: str = "compute_score"

    def read(self) -> str:
        """Return the file's text as a record keeps it, which gives the same bytes back."""
        return self.file.read_bytes().decode(errors="surrogateescape")


@dataclass(frozen=True)
class Recipe:
    """Validated, with inheritance and overrides applied."""

    name: str
    file: str  # as findings name it
    trainer: str
    cann: str
    chip: str
    nodes: int
    devices: int  # per node, over all pools
    model: str
    data: Mapping[str, tuple[str, ...]]  # by split: catalogue names, or FOLDER/FILE under the data root
    trainer_version: str | None = None
    description: str = ""
    source: str = ""
    models: Mapping[str, str] = field(default_factory=dict)  # further models by role
    reward: Reward | None = None
    entry: str | None = None  # an entry point's name, or a module in `code`
    code: tuple[Path, ...] = ()
    code_is_copy: bool = False  # it is a run's own, of which nothing is left out
    named_files: Mapping[str, Path] = field(default_factory=dict)  # by the setting that names it
    packages: tuple[str, ...] = ()
    patches: Mapping[str, tuple[Path, ...]] = field(default_factory=dict)  # by component
    env: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)  # by dotted key, with no leading +
    added: frozenset[str] = frozenset()  # settings written with a leading +: the user forces the key
    spellings: Mapping[str, str] = field(default_factory=dict)  # settings that are not text, as written: "8.10"
    accept: Mapping[str, str] = field(default_factory=dict)
    expect: Mapping[str, Any] = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)  # "hardware.nodes", "settings.a.b" -> "file:line"
    precedence: Mapping[str, Precedence] = field(default_factory=dict)  # by the same keys
    files: tuple[Path, ...] = ()  # the real paths of the recipe file and its ancestors

    @property
    def accelerator(self) -> Chip:
        return all_chips()[self.chip]

    @property
    def source_files(self) -> tuple[Path, ...]:
        return (*self.files, *([self.reward.file] if self.reward else []), *self.places)

    def _place_in_code(self, file: Path) -> str | None:
        for root in self.code:
            if file == root or file.is_relative_to(root.resolve()):
                return root.name if file == root else f"{root.name}/{file.relative_to(root.resolve()).as_posix()}"
        return None

    @cached_property
    def places(self) -> Mapping[Path, str]:
        """Map each file that the recipe names, and that travels with its code, to its path in the run's code folder."""
        files = [*self.named_files.values(), *(file for listed in self.patches.values() for file in listed)]
        files += [self.reward.file] if self.reward and self._place_in_code(self.reward.file) else []
        places: dict[Path, str] = {}
        for file in filter(os.path.isfile, dict.fromkeys(files)):
            loose = f"{_LOOSE_FILES}/{file.name}"
            loose = f"{_LOOSE_FILES}/{len(places)}/{file.name}" if loose in places.values() else loose
            places[file] = self._place_in_code(file) or loose
        return places

    @property
    def loose_reward(self) -> Reward | None:
        """Return the reward, if its file is not part of `code` and so travels by itself."""
        return self.reward if self.reward and self.reward.file not in self.places else None

    @property
    def aliases(self) -> Aliases:
        return aliases_for(self.trainer, self.settings)

    @property
    def all_models(self) -> Mapping[str, str]:
        return {"model": self.model, **self.models}

    def where(self, key: str) -> str:
        """Return `file:line` or the flag that gave a value, such as "hardware.devices" or "settings.KEY"."""
        if key in self.origins:
            return self.origins[key]
        return next((place for name, place in self.origins.items() if name.startswith(f"{key}.")), self.file)

    def where_setting(self, key: str) -> str:
        return self.where(f"settings.{key}")

    def precedence_of(self, key: str) -> Precedence:
        return self.precedence.get(key, Precedence.RECIPE)

    def precedence_at(self, place: str) -> Precedence:
        """Look up the precedence of the values that a line or flag gave."""
        given = (self.precedence_of(key) for key, origin in self.origins.items() if origin == place)
        return max(given, default=Precedence.RECIPE)

    def from_command_line(self, key: str) -> bool:
        return self.precedence_of(key) == Precedence.FLAG

    def with_settings(self, changes: Mapping[str, Any], origin: str, without: Iterable[str] = ()) -> Recipe:
        """Apply Cairn's own changes, which replace a setting under any of its names."""
        dropped = set(without)
        dropped |= self.aliases.named(self.settings, {*changes, *dropped})
        changed = [f"settings.{key}" for key in changes]
        return replace(
            self,
            settings={key: value for key, value in {**self.settings, **changes}.items() if key not in dropped},
            spellings={key: text for key, text in self.spellings.items() if key not in changes},
            named_files={key: file for key, file in self.named_files.items() if key not in {*changes, *dropped}},
            origins={**self.origins, **dict.fromkeys(changed, origin)},
            precedence={**self.precedence, **dict.fromkeys(changed, Precedence.CAIRN)},
        )

    def flat(self) -> dict[str, Any]:
        flat = {"stack.trainer": self.trainer, "stack.cann": self.cann}
        flat |= {"stack.version": self.trainer_version} if self.trainer_version else {}
        flat["model"] = self.model
        flat |= {key: value for key in ("entry", "code", "packages") if (value := getattr(self, key))}
        sections: dict[str, Mapping[str, Any]] = {
            "hardware": {"chip": self.chip, "nodes": self.nodes, "devices": self.devices},
            "models": self.models,
            "data": {split: names[0] if len(names) == 1 else list(names) for split, names in self.data.items()},
            "reward": {"file": self.reward.file, "function": self.reward.function} if self.reward else {},
            "patches": self.patches,
            "env": self.env,
            "settings": self.settings,
        }
        return flat | {f"{name}.{key}": value for name, section in sections.items() for key, value in section.items()}

    def to_yaml(self) -> str:
        """Make a stand-alone recipe document, which expects its files where a run's folder has them."""
        flat = self.flat()
        copies = {file: f"{CODE}/{place}" for file, place in self.places.items()}
        settings = dict(self.settings) | {key: copies[file] for key, file in self.named_files.items() if file in copies}
        reward = self.reward and {
            "file": copies.get(self.reward.file, self.reward.file.name),
            "function": self.reward.function,
        }
        data = {
            "version": RECIPE_VERSION,
            "description": self.description,
            "source": self.source,
            "stack": _section(flat, "stack"),
            "hardware": _section(flat, "hardware"),
            "entry": self.entry,
            "model": self.model,
            "models": dict(self.models),
            "data": _section(flat, "data"),
            "reward": reward,
            "code": [f"{CODE}/{root.name}" for root in self.code],
            "packages": list(self.packages),
            "patches": {name: [copies.get(file, file.name) for file in files] for name, files in self.patches.items()},
            "env": dict(self.env),
            "settings": {
                ("+" if key in self.added else "") + key: Spelled(self.spellings[key])
                if key in self.spellings
                else value
                for key, value in settings.items()
            },
            "accept": dict(self.accept),
            "expect": dict(self.expect),
        }
        return dump_yaml({key: value for key, value in data.items() if value})


def _section(flat: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {key.partition(".")[2]: value for key, value in flat.items() if key.startswith(f"{name}.")}
