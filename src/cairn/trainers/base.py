from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cairn.findings import CairnError, Finding, did_you_mean, error
from cairn.host.needs import HostNeeds

if TYPE_CHECKING:
    from cairn.checks.context import CheckContext
    from cairn.importing.launch import Importer
    from cairn.recipe import Recipe
    from cairn.stack import Stack
    from cairn.trainers.checkpoints import KeptCheckpoints
    from cairn.trainers.layouts import LayoutSpace

Depth = Literal["train", "train-substitute", "launch"]
# By data source: the metric, and each problem's scores or, where those were not kept, their mean.
Scores = Mapping[str, tuple[str, Sequence[Sequence[float]] | float]]
MIN_MOCK_STEPS = 2  # the second step samples from weights that were trained and synced


@dataclass(frozen=True)
class Paths:
    """A run's files as the trainer sees them."""

    models: Mapping[str, str]  # by role; the trained one is "model"
    data: Mapping[str, tuple[str, ...]]  # by split: "train", and "val" if the recipe has it
    reward_file: str | None
    run: str
    checkpoints: str
    metrics_file: str  # for the trainer's own metrics logger, which may truncate it
    reward_module: str | None = None  # the name that imports the reward file, if it is part of `code`


@dataclass(frozen=True)
class Invocation:
    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)  # what the trainer needs; the recipe's env overrides it
    origins: Mapping[str, str] = field(default_factory=dict)  # word of argv -> where its value came from
    ray_job: bool = False  # needs a running Ray cluster and is submitted to it, also on one node
    address_variable: str | None = None  # must hold the address of the node that a process runs on


@dataclass(frozen=True)
class Change:
    key: str  # a setting's key, or a top-level field such as hardware.devices
    before: Any
    after: Any
    reason: str


@dataclass(frozen=True)
class MemoryNeed:
    what: str
    size: int


@dataclass(frozen=True)
class Coverage:
    feature: str
    status: Literal["exercised", "swapped", "not-run"]
    detail: str  # what showed it, or why it did not run
    fix: str = ""  # only where the feature had to run and did not, which fails the run


@dataclass(frozen=True)
class MockConfig:
    recipe: Recipe  # keeps the model and data names: the fixture stands at their paths
    depth: Depth  # if every one of `features` is exercised
    steps: int
    changes: tuple[Change, ...]
    fixture: Mapping[str, Any]  # the mock launcher's "models" and "data"; equal fixtures share a cache folder
    findings: tuple[Finding, ...] = ()  # such as a --set that had to give way
    options: Mapping[str, Any] = field(default_factory=dict)  # more for the mock launcher, not part of the fixture
    argv_prefix: tuple[str, ...] = ()  # depth `launch`: the program that stands in for the trainer and gets its argv
    real_inputs: bool = False  # the recipe's own weights and rows are mounted, and there is no fixture
    kept_inputs: tuple[str, ...] = ()  # the folders that are not generated, such as the model of an earlier mock run
    memory: tuple[MemoryNeed, ...] = ()  # with real inputs: what this machine must hold
    features: tuple[str, ...] = ()  # that the run has to show
    gaps: tuple[Coverage, ...] = ()  # the features that it cannot run
    own_inputs: Mapping[str, Path] = field(default_factory=dict)  # real files to read beside the generated ones


@dataclass(frozen=True)
class FinishedMock:
    recipe: Recipe  # with the settings that the trainer got
    steps: int
    real_inputs: bool
    metrics: Mapping[int, Mapping[str, float]]  # by step
    folder: Path
    features: Sequence[str] = ()
    notes: Mapping[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)  # of the stand-ins, by kind
    is_resumed: bool = False
    log: Callable[[], Iterable[str]] = tuple  # gives the attempt's lines
    resumed_from: Sequence[int] = ()  # the checkpoints that its attempts began with


@dataclass(frozen=True)
class FinishedEvaluation:
    recipe: Recipe  # with the settings that the trainer got
    stack: Stack
    metrics: Mapping[str, float]
    folder: Path
    data: Sequence[Path]  # the validation files that it read


@dataclass(frozen=True)
class Criterion:
    code: str
    passed: bool
    detail: str  # what was measured; for a failure, the cause
    fix: str = ""


@dataclass(frozen=True)
class Checkpoint:
    step: int
    folder: Path
    devices: int | None = None  # the number of ranks it must be loaded by, if that is fixed


class EntryPoint(ABC):
    """One of a trainer's programs, such as PPO or SFT, with its own command, rules and mock run."""

    module: str  # for `python -m`
    is_users: bool = False  # the module is in the recipe's `code`
    data_format: str | None = None  # of the catalogue's datasets that it reads, if not the trainer's usual one
    step_keys: tuple[str, ...] = ()  # the settings that `with_steps` sets
    resume_keys: tuple[str, ...] = ()  # the settings that `resuming` sets

    @abstractmethod
    def invocation(self, recipe: Recipe, stack: Stack, paths: Paths, root: Path | None) -> Invocation:
        """Build the command. `root` is the data root, which may hold a model's config.json."""

    @abstractmethod
    def check(self, context: CheckContext) -> None:
        """Apply the entry point's own rules."""

    def layouts(self, context: CheckContext) -> LayoutSpace | None:
        """Describe the ways to place the recipe on its devices, if its memory can be estimated."""
        return None

    @abstractmethod
    def shrink(
        self, recipe: Recipe, stack: Stack, root: Path | None, steps: int | None, nodes: int, real_inputs: bool
    ) -> MockConfig:
        """Make the recipe small enough for `nodes` mock nodes. With `real_inputs` it keeps its weights and rows."""

    def with_sources(self, sources: Mapping[str, str]) -> EntryPoint:
        """Return the entry point whose mock run uses these checkouts, by package."""
        return self

    @abstractmethod
    def judge(self, run: FinishedMock) -> Sequence[Criterion]:
        """Decide whether a mock run did its work."""

    def coverage(self, run: FinishedMock) -> Sequence[Coverage]:
        """Say of each of the run's features whether its metrics, log or notes show it."""
        return ()

    @abstractmethod
    def with_steps(self, recipe: Recipe, steps: int) -> Recipe:
        """Make the recipe end after `steps` steps."""

    @abstractmethod
    def total_steps(self, recipe: Recipe, stack: Stack) -> int | None:
        """Count the recipe's steps, if that is possible. 0 means that it only evaluates."""

    def steps_due(self, recipe: Recipe, stack: Stack, log: str) -> int | None:
        """Return how many steps a run had to take. Its log may tell what `total_steps` could only estimate."""
        return self.total_steps(recipe, stack)

    def kept_checkpoints(
        self, recipe: Recipe, stack: Stack, steps: int | None, resumed: int | None
    ) -> Sequence[KeptCheckpoints]:
        """Return what a run of `steps` steps adds to the disk, from its start or from the step `resumed`."""
        return ()

    def resuming(self, recipe: Recipe, stack: Stack, checkpoint: str, reset_optimizer: bool) -> Recipe:
        """Make the recipe continue from a checkpoint, whose folder is given as the trainer sees it."""
        raise CairnError(error("no-checkpoint", f"{self.module} cannot resume.", fix="Give --from-step 0."))

    def resume_errors(self, recipe: Recipe) -> Sequence[Finding]:
        """Say where the trainer would not go on as it would have without the break."""
        return ()

    def evaluating(self, recipe: Recipe, stack: Stack, samples: int | None) -> Recipe:
        """Make the recipe only validate its model, with `samples` responses to each prompt."""
        fix = "Name a verl recipe for RL, and give this model with --model."
        raise CairnError(error("eval-unsupported", f"{self.module} cannot evaluate by itself.", recipe.file, fix))

    def scores(self, run: FinishedEvaluation) -> Scores:
        """Read the scores that an evaluation left behind."""
        return {}

    def overridden_by_checkpoint(self, recipe: Recipe, stack: Stack, keys: Sequence[str]) -> list[str]:
        """Return those of the settings `keys` whose values a resumed trainer takes from its checkpoint."""
        return []


@dataclass(frozen=True)
class SettingValues:
    """What a trainer works with, under each setting's newest name."""

    given: Mapping[str, Any]  # by the recipe
    defaults: Mapping[str, Any] = field(default_factory=dict)  # the trainer's own, and what Cairn derives


@dataclass(frozen=True, eq=False)
class Trainer:
    """A training framework. The defaults describe one with no checkpoints, no importer and no needs of its own."""

    entry_points: Mapping[str, EntryPoint]  # the first is the default
    first_step: int = 1  # the number that logs and checkpoints give the first training step
    seeds: Mapping[str, int] = field(default_factory=dict)  # that the trainer does not fix by itself

    def steps_up_to(self, step: int) -> int:
        """Count the training steps that have been taken when this one has ended."""
        return step + 1 - self.first_step

    def entry_point(self, recipe: Recipe) -> EntryPoint:
        if recipe.entry is None or recipe.entry in self.entry_points:
            return self.entry_points[recipe.entry or next(iter(self.entry_points))]
        if own := self.own_entry_point(recipe):
            return own
        fix = f"Choose from {', '.join(self.entry_points)}."
        if type(self).own_entry_point is not Trainer.own_entry_point:
            fix += " For a main module of your own, add its folder to `code`."
        fix = f"{did_you_mean(recipe.entry, self.entry_points)} {fix}".strip()
        raise CairnError(
            error("entry-point", f"{recipe.trainer} has no entry {recipe.entry}.", recipe.where("entry"), fix)
        )

    def own_entry_point(self, recipe: Recipe) -> EntryPoint | None:
        """Return the entry point for a main module in the recipe's `code`, if it has one and the trainer takes it."""
        return None

    def host_needs(self, stack: Stack) -> HostNeeds:
        return HostNeeds()

    def deterministic_settings(self, recipe: Recipe, stack: Stack) -> Mapping[str, Any]:
        return self.seeds

    def setting_values(self, recipe: Recipe, stack: Stack) -> SettingValues:
        return SettingValues({recipe.aliases.newest(key): value for key, value in recipe.settings.items()})

    def setting_keys(self, recipe: Recipe, stack: Stack) -> Iterable[str]:
        """Name the settings that the recipe could give."""
        return self.setting_values(recipe, stack).defaults

    def checkpoints(self, folder: Path) -> Sequence[Checkpoint]:
        """List the complete checkpoints in a run's checkpoint folder, oldest first."""
        return ()

    def saved_files(self, folder: Path) -> Mapping[Path, int]:
        """Map each file or folder of a checkpoint, complete or not, to its step."""
        return {}

    def mark_latest(self, folder: Path, step: int | None) -> None:
        """Tell the trainer which checkpoint is the last complete one, or that there is none."""

    def merge_argv(self, recipe: Recipe, stack: Stack, checkpoint: str, target: str) -> tuple[str, ...]:
        """Build the command that turns a checkpoint into Hugging Face weights."""
        raise CairnError(error("merge-unsupported", f"{recipe.trainer} has no merger.", fix="Convert it yourself."))

    def update_key_tables(self, releases: Sequence[str], *, write: bool) -> dict[str, bool]:
        """Make the key tables of these releases, by default all, and tell for each whether it changed."""
        return {}

    def importer(self) -> Importer | None:
        return None
