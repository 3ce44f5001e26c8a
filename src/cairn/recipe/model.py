"""The resolved recipe."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cairn.files import Spelled, dump_yaml

RECIPE_VERSION = 1


@dataclass(frozen=True)
class Overrides:
    """What the command line changes in a recipe."""

    set: tuple[str, ...] = ()  # KEY=VALUE
    unset: tuple[str, ...] = ()
    env: tuple[str, ...] = ()  # NAME=VALUE
    model: str | None = None
    cann: str | None = None
    chip: str | None = None
    nodes: int | None = None
    devices: int | None = None


@dataclass(frozen=True)
class Reward:
    file: Path  # on this machine
    function: str = "compute_score"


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
    description: str = ""
    source: str = ""
    models: Mapping[str, str] = field(default_factory=dict)  # further models by role
    reward: Reward | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)  # by dotted key, with no leading +
    added: frozenset[str] = frozenset()  # settings written with a leading +: the user vouches for the key
    spellings: Mapping[str, str] = field(default_factory=dict)  # settings that are not text, as written: "8.10"
    accept: Mapping[str, str] = field(default_factory=dict)
    expect: Mapping[str, Any] = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)  # "hardware.nodes", "settings.a.b" -> "file:line"

    @property
    def all_models(self) -> Mapping[str, str]:
        """Every model by role; the trained one is `model`."""
        return {"model": self.model, **self.models}

    def where(self, key: str) -> str:
        """`file:line` or the flag that gave a head key ("hardware.devices", "env.X") or "settings.KEY"."""
        if key in self.origins:
            return self.origins[key]
        return next((place for name, place in self.origins.items() if name.startswith(f"{key}.")), self.file)

    def where_setting(self, key: str) -> str:
        return self.where(f"settings.{key}")

    def from_command_line(self, key: str) -> bool:
        return self.origins.get(key, "").startswith("--")

    def with_settings(self, changes: Mapping[str, Any], origin: str, without: Iterable[str] = ()) -> Recipe:
        dropped = set(without)
        return replace(
            self,
            settings={key: value for key, value in {**self.settings, **changes}.items() if key not in dropped},
            spellings={key: text for key, text in self.spellings.items() if key not in changes},
            origins={**self.origins, **{f"settings.{key}": origin for key in changes}},
        )

    def to_yaml(self) -> str:
        """A stand-alone recipe document, which expects its reward file beside it."""
        data = {
            "version": RECIPE_VERSION,
            "description": self.description,
            "source": self.source,
            "stack": {"trainer": self.trainer, "cann": self.cann},
            "hardware": {"chip": self.chip, "nodes": self.nodes, "devices": self.devices},
            "model": self.model,
            "models": dict(self.models),
            "data": {split: names[0] if len(names) == 1 else list(names) for split, names in self.data.items()},
            "reward": self.reward and {"file": self.reward.file.name, "function": self.reward.function},
            "env": dict(self.env),
            "settings": {
                "+" * (key in self.added) + key: Spelled(self.spellings[key]) if key in self.spellings else value
                for key, value in self.settings.items()
            },
            "accept": dict(self.accept),
            "expect": dict(self.expect),
        }
        return dump_yaml({key: value for key, value in data.items() if value})
