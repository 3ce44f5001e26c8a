"""One row of the matrix, for one chip and one architecture."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from cairn.files import read_text
from cairn.findings import Severity

Evidence = Literal["published", "inferred"]


def inference_layer(row: Mapping[str, Any]) -> str:
    return "sglang" if "sglang" in row["components"] else "vllm-ascend"


def image_chips(matrix: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    return {name: {"tag": chip["tag"], "soc": chip["soc"]} for name, chip in matrix["chips"].items() if "tag" in chip}


def trainer_version(row: Mapping[str, Any]) -> str:
    own = row["components"][row["trainer"]]
    return str(own if isinstance(own, str) else own["version"])


@dataclass(frozen=True)
class Defect:
    """A known problem that no choice of pins avoids. Each condition maps facts about a recipe to shell patterns."""

    code: str
    message: str
    fix: str
    when: Mapping[str, str] = field(hash=False)
    also: Sequence[Mapping[str, str]] = field(default=(), hash=False)
    severity: Severity = "warning"
    source: str = ""  # upstream's fix or report

    def trigger(self, fact: Callable[[str], object]) -> Mapping[str, str] | None:
        """Return the first condition that a recipe meets."""

        def holds(name: str, patterns: str) -> bool:
            return any(fnmatchcase(str(fact(name)).lower(), pattern) for pattern in patterns.split("|"))

        return next((each for each in (self.when, *self.also) if all(holds(*part) for part in each.items())), None)


@dataclass(frozen=True)
class Component:
    """A part whose version the row names. docs/extending.md describes the fields."""

    name: str
    version: str
    layer: str
    mock: bool = False
    index: str | None = None
    cpu_index: str | None = None
    git: str | None = None
    ref: str | None = None
    commit: str | None = None
    release: str | None = None
    requires: Sequence[str] | None = None
    requires_file: str | None = None
    patches: Sequence[Mapping[str, str]] = ()
    build: Sequence[str] = ()
    needs_cann: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    downloads: Mapping[str, str] = field(default_factory=dict)
    folder: str = "."
    prepare: Sequence[Sequence[str]] = ()
    wheels: str | None = None
    editable: bool = False
    path: str | None = None


@dataclass(frozen=True)
class Patch:
    component: str
    file: Path

    @cached_property
    def text(self) -> bytes:
        """Read the file once, so that an edit during a long build does not reach a layer under its old tag."""
        return read_text(self.file).rstrip("\n").encode() + b"\n"


@dataclass(frozen=True)
class Additions:
    """What a recipe puts on top of its stack, in one more layer."""

    packages: tuple[str, ...]  # requirements
    patches: tuple[Patch, ...]
    where: Mapping[str, str] = field(compare=False)  # the recipe's line for `packages` and for `patches`


@dataclass(frozen=True)
class Stack:
    id: str  # the row, such as "verl-8.5.1"
    trainer: str
    trainer_version: str
    cann: str
    python: str
    chip: str
    arch: str
    evidence: Evidence
    source: str  # where upstream published the row, or what it was inferred from
    nearest_published: str | None  # for an inferred row, the CANN version of the nearest published one
    driver: str | None  # the HDK version that projects name; not a proven minimum
    build_only: bool
    versions: Mapping[str, str] = field(compare=False)
    defects: tuple[Defect, ...] = field(compare=False)
    layers: tuple[str, ...] = field(compare=False, repr=False)
    components: tuple[Component, ...] = field(compare=False, repr=False)
    row: Mapping[str, Any] = field(compare=False, repr=False)
    matrix: Mapping[str, Any] = field(compare=False, repr=False)
    folder: Path = field(compare=False, repr=False)  # holds the matrix and the locks
    flags: str = field(compare=False, repr=False)  # that choose this row, such as "--cann 9.1.0"
    # The open pins as a run resolved them. They take the place of those in cairn.lock.
    pins: Mapping[str, dict[str, Any]] = field(default_factory=dict, compare=False, repr=False)
    additions: Additions | None = field(default=None, repr=False)

    @property
    def mock_python(self) -> str:
        return str(self.matrix["mock"].get("python", self.python))

    @property
    def cautions(self) -> list[str]:
        """Return what upstream advises against for this row on this architecture."""
        return [entry["text"] for entry in self.row.get("cautions", ()) if entry.get("arch", self.arch) == self.arch]

    @property
    def base_image(self) -> str:
        template: str = self.matrix["base"]
        return template.format(cann=self.cann.lower(), chip=self.matrix["chips"][self.chip]["tag"], python=self.python)

    def describe(self) -> str:
        choice = f"CANN {self.cann} with {self.trainer} {self.trainer_version} ({self.chip.upper()}, {self.arch})"
        if self.evidence == "published":
            return f"{choice}: published upstream"
        if self.row["evidence"] == "published":
            shown = self.row["published_for"]
            return f"{choice}: inferred; published for {'/'.join(shown['chips']).upper()} on {'/'.join(shown['archs'])}"
        nearest = f"; the nearest published stack is CANN {self.nearest_published}" if self.nearest_published else ""
        return f"{choice}: inferred, not published upstream{nearest}"

    def to_json(self) -> dict[str, Any]:
        plain = ("id", "trainer", "trainer_version", "cann", "python", "chip", "arch", "evidence", "source")
        return {
            **{name: getattr(self, name) for name in (*plain, "nearest_published", "driver", "build_only")},
            "versions": dict(self.versions),
            "defects": [asdict(defect) for defect in self.defects],
        }


def lock_path(stack: Stack) -> Path:
    return stack.folder / "locks" / f"{stack.id}-{stack.arch}.json"
