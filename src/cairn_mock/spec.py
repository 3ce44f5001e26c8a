"""What the host side asks of a mock run: the JSON document in `CAIRN_MOCK_SPEC`."""

from __future__ import annotations

import functools
import json
import os
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

VARIABLE = "CAIRN_MOCK_SPEC"
FAULT_VARIABLE = "CAIRN_MOCK_FAULT"
FAULTS = ("drop_sync", "drop_images", "drop_adapter", "no_tool_calls", "wrong_experts", "flat_reward_model")
DEFAULT_VERSIONS = {"cann": "8.5.1", "torch-npu": "2.9.0", "vllm": "0.18.0"}


class MockError(Exception):
    """A problem that the launcher reports in one line, with no traceback."""


@dataclass(frozen=True)
class ModelSpec:
    path: str
    role: str = "model"
    config: dict[str, Any] = field(default_factory=lambda: {"model_type": "qwen3"})
    """Entries of the tiny model's `config.json`, with those of `text_config` at the top."""
    sizes: dict[str, Any] = field(default_factory=dict)
    """Tiny values for the entries that `config` leaves to transformers, if the architecture has them."""
    scores: bool = False
    """It gives a text one number, as a reward model does."""
    chat_template: str | None = None
    weights: bool = True
    """Without weights, the model is only `config` as given, for runs in which no trainer loads it."""


@dataclass(frozen=True)
class DataSpec:
    path: str
    split: str = "train"
    rows: int = 256
    layout: str = "verl"
    """`verl` (nested columns), `slime` (a prompt and a label) or `dialogue` (a prompt with its reply)."""
    sources: list[str] = field(default_factory=lambda: ["math_dapo"])
    prompt_key: str = "prompt"
    source_key: str = "data_source"
    label_key: str = "label"
    image_key: str | None = None
    """The column of the pictures, if the rows have some."""
    left_out: list[str] = field(default_factory=list)
    """Columns of the user's own rows that generated rows leave empty."""
    unsolvable: bool = False
    """Some rows have an answer that no reply gives, for dynamic sampling to drop."""
    is_guessed: bool = False
    is_text: bool = False
    """No chat template is applied, so the prompt is the text that one would give."""


@dataclass(frozen=True)
class ConversionSpec:
    """A Megatron checkpoint of a tiny model, which the trainer's own tool writes."""

    trainer: str
    source: str
    path: str
    flags: list[str]


@dataclass(frozen=True)
class ProbeSpec:
    """Tries rows and replies on the trainer's own dataset class and scorer, before the run."""

    program: str
    module: str
    """The trainer's main module, whose arguments in the command are the program's too."""
    scores: bool = True
    needs_reward: bool = True
    """A scorer that gives every reply the same value is a fault."""


@dataclass(frozen=True)
class Spec:
    devices: int
    work: Path
    fixture: Path
    versions: dict[str, str]
    models: tuple[ModelSpec, ...] = ()
    data: tuple[DataSpec, ...] = ()
    multi_node: bool = False
    in_container: bool = False
    seed: int = 0
    real_inputs: bool = False
    """The trainer reads the user's own weights and rows, so nothing is generated."""
    attempt: int = 1
    styles: dict[str, str] = field(default_factory=dict)
    """For each data source, how its scorer wants the answer written: a key of `fixture.task.STYLES`."""
    own: dict[str, str] = field(default_factory=dict)
    """Where the user's own file lies, for each path of `models` and `data` that has one."""
    probe: ProbeSpec | None = None
    conversion: ConversionSpec | None = None
    tool_format: str | None = None
    tool_calls: int = 0
    """The most calls in one sample."""
    replays_routing: bool = False


def parse(text: str) -> Spec:
    try:
        document = json.loads(text)
        spec = Spec(
            devices=int(document["devices"]),
            work=Path(document["work"]).absolute(),
            fixture=Path(document["fixture"]).absolute(),
            versions=DEFAULT_VERSIONS | {name: str(v) for name, v in document.get("versions", {}).items() if v},
            models=tuple(ModelSpec(**entry) for entry in document.get("models", ())),
            data=tuple(DataSpec(**entry) for entry in document.get("data", ())),
            multi_node=bool(document.get("multi_node", False)),
            in_container=bool(document.get("in_container", False)),
            seed=int(document.get("seed", 0)),
            real_inputs=bool(document.get("real_inputs", False)),
            attempt=int(document.get("attempt", 1)),
            styles=dict(document.get("styles", {})),
            own=dict(document.get("own", {})),
            probe=ProbeSpec(**document["probe"]) if document.get("probe") else None,
            conversion=ConversionSpec(**document["conversion"]) if document.get("conversion") else None,
            tool_format=document.get("tool_format"),
            tool_calls=int(document.get("tool_calls", 0)),
            replays_routing=bool(document.get("replays_routing", False)),
        )
        paths = [PurePosixPath(model.path) for model in spec.models] + [PurePosixPath(data.path) for data in spec.data]
        paths += [PurePosixPath(spec.conversion.path)] if spec.conversion else []
    except KeyError as missing:
        raise MockError(f"{VARIABLE} lacks the field {missing}") from None
    except (ValueError, TypeError, AttributeError) as problem:
        raise MockError(f"{VARIABLE} cannot be read: {problem}") from None
    for path in paths:
        if path.is_absolute() or ".." in path.parts:
            raise MockError(f"{VARIABLE}: {path} lies outside the fixture folder")
    if spec.devices < 1:
        raise MockError(f"{VARIABLE}: a node needs at least one device")
    return spec


@functools.cache
def current() -> Spec:
    if VARIABLE not in os.environ:
        raise MockError(f"{VARIABLE} is not set; start mock runs with `cairn run RECIPE --mock`")
    return parse(os.environ[VARIABLE])


def fault() -> str | None:
    """Return the fault to inject, with which tests show that a broken run is judged broken."""
    name = os.environ.get(FAULT_VARIABLE)
    if name and name not in FAULTS:
        raise MockError(f"{FAULT_VARIABLE}={name} is unknown; the faults are: {', '.join(FAULTS)}")
    return name or None
