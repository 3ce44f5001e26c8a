"""What may stand at the end of a command line: commands, flags, recipes, runs and keys."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from cairn.cli.command import Command
from cairn.cli.help import summary_of
from cairn.cli.option import REQUIRED, Option
from cairn.findings import CairnError
from cairn.paths import RECIPES, RUN_RECORD, data_root

if TYPE_CHECKING:
    from cairn.recipe import Recipe

SHELLS = ("bash", "zsh", "fish")
_MOST_RECORDS = 500  # the newest runs, whose records are read for their names


@dataclass(frozen=True)
class Choice:
    word: str
    about: str = ""

    @property
    def is_finished(self) -> bool:
        return not self.word.endswith((".", "/", "=", ":"))


@dataclass
class Line:
    command: Command
    typed: str  # the value so far
    given: dict[str, str] = field(default_factory=dict)  # the values before it, by parameter

    @property
    def root(self) -> Path:
        return data_root(self.given.get("data_path"))


Source = Callable[[Line], Iterable[Choice]]


def _words(*words: str) -> Source:
    return lambda _: map(Choice, words)


def _recipes(line: Line) -> Iterator[Choice]:
    yield from (Choice(path.stem) for path in RECIPES.glob("*.yaml"))
    folder = line.typed[: line.typed.rfind("/") + 1]
    with contextlib.suppress(OSError):
        for path in Path(folder).iterdir():
            if path.is_dir() and not path.name.startswith("."):
                yield Choice(f"{folder}{path.name}/")
            elif path.suffix in (".yaml", ".yml") or (path.suffix == ".sh" and line.command.name == "check"):
                yield Choice(folder + path.name)


def _parents(line: Line) -> list[Choice]:
    return [*_recipes(line), *(Choice(f"base/{path.stem}") for path in RECIPES.glob("base/*.yaml"))]


def _runs(line: Line, *, only_names: bool = False) -> Iterator[Choice]:
    # The records are not validated, and the code for runs is not imported: Tab must not wait for either.
    folders = sorted((line.root / "runs").glob("[!.]*"), reverse=True)
    if folders and not only_names:
        yield Choice("last", "the newest run")
    for number, folder in enumerate(folders):
        about = ""
        if number < _MOST_RECORDS:
            try:
                record = json.loads((folder / RUN_RECORD).read_bytes())
                about, name = f"{record['status']} run of {record['name']}", record["options"].get("name")
            except (OSError, ValueError, LookupError, TypeError, AttributeError):
                continue
            if name:
                yield Choice(str(name), "a sweep" if record.get("sweep") else about)
        if not only_names:
            yield Choice(folder.name, about)


def _recipes_and_runs(line: Line) -> list[Choice]:
    return [*_recipes(line), *_runs(line)]


def _runs_and_codes(line: Line) -> Iterator[Choice]:
    yield from _runs(line)
    # There are hundreds of codes, and they must not hide a log whose name begins alike.
    if line.typed[:1].isalpha() and not any(path.name.startswith(line.typed) for path in Path().iterdir()):
        from cairn.explain.entries import entries

        yield from map(Choice, entries())


def _recipe_of(line: Line) -> Recipe:
    """Load the recipe or the run that the line names, on the stack that its flags choose."""
    from cairn.recipe import Overrides, load_recipe

    overrides = Overrides(cann=line.given.get("cann"), trainer_version=line.given.get("trainer_version"))
    name = line.given.get("second") or line.given.get("recipe") or line.given.get("run", "")
    if "run" not in line.given and name != "-":
        with contextlib.suppress(CairnError):
            return load_recipe(name, overrides)
    from cairn.runs.folder import locate_run, open_run

    return open_run(locate_run(name, line.root)).recipe(overrides=overrides)


def _next_parts(keys: Iterable[str], typed: str) -> Iterator[Choice]:
    """Offer dotted keys one section at a time, from where they first differ."""
    plus = typed[: len(typed) - len(typed.lstrip("+"))]
    matching = [plus + key for key in keys if (plus + key).startswith(typed)]
    shared = len(os.path.commonprefix(matching))  # noqa: RUF071 - keys, not paths
    return (Choice(key[: key.find(".", shared) + 1] or key) for key in matching)


def _settable_keys(line: Line) -> Iterator[Choice]:
    from cairn.recipe import stack_for
    from cairn.trainers import trainer_for

    recipe = _recipe_of(line)
    keys = {*recipe.settings, *trainer_for(recipe.trainer).setting_keys(recipe, stack_for(recipe))}
    return _next_parts((f"{key}=" for key in keys), line.typed)


def _given_keys(line: Line) -> Iterator[Choice]:
    return _next_parts(_recipe_of(line).settings, line.typed)


def _models(line: Line) -> list[Choice]:
    from cairn.recipe import catalogue

    if line.typed.startswith("run:"):
        return [replace(run, word=f"run:{run.word}") for run in _runs(line)]
    return [*map(Choice, catalogue.models()), Choice("run:")]


def _datasets(_: Line) -> Iterable[Choice]:
    from cairn.recipe import catalogue

    return map(Choice, catalogue.datasets())


def _metrics(_: Line) -> Iterable[Choice]:
    from cairn.metrics.quantities import QUANTITIES

    return (Choice(name, quantity.title) for name, quantity in QUANTITIES.items())


def _chips(_: Line) -> Iterable[Choice]:
    from cairn.stack import all_chips

    return map(Choice, all_chips())


def _of_stacks(attribute: str) -> Source:
    def choices(_: Line) -> Iterable[Choice]:
        from cairn.stack.choose import all_stacks

        return (Choice(getattr(stack, attribute)) for stack in all_stacks())

    return choices


# By "COMMAND PARAMETER", else by the parameter's name.
SOURCES: Mapping[str, Source] = {
    "recipe": _recipes,
    **dict.fromkeys(("extends", "base"), _parents),
    **dict.fromkeys(("run", "reference", "also"), _runs),
    **dict.fromkeys(("first", "second", "eval recipe", "fetch recipe"), _recipes_and_runs),
    "explain run": _runs_and_codes,
    "runs name": lambda line: _runs(line, only_names=True),
    **dict.fromkeys(("set", "sweep"), _settable_keys),
    "unset": _given_keys,
    "model": _models,
    "data": _datasets,
    **dict.fromkeys(("metric", "draw"), _metrics),
    "chip": _chips,
    **{name: _of_stacks(name) for name in ("cann", "trainer", "trainer_version")},
    "runtime": _words("docker", "local"),
    "arch": _words("aarch64", "x86_64"),
    "hub": _words("huggingface", "modelscope"),
    "only": _words("weights", "data", "config"),
    "to": _words("volcano", "slurm", "kuberay", "sh"),
    "shell": _words(*SHELLS),
}


def _starting_with(typed: str, choices: Iterable[Choice]) -> list[Choice]:
    found = {choice.word: choice for choice in choices if choice.word.startswith(typed)}
    return [found[word] for word in sorted(found)]


def _values(option: Option, line: Line) -> list[Choice] | None:
    source = SOURCES.get(f"{line.command.name} {option.name}") or SOURCES.get(option.name)
    is_key = source in (_settable_keys, _given_keys)
    if not source or (is_key and "=" in line.typed):
        return [] if option.is_number else None
    try:
        found = _starting_with(line.typed, source(line))
    except (CairnError, OSError):  # the command will say what is wrong
        found = []
    return found if found or is_key else None


def choices_for(commands: Mapping[str, Command], words: Sequence[str]) -> list[Choice] | None:
    """Return what the last of the words after `cairn` may become, or None if it may be any file."""
    *before, typed = words or [""]
    start = next((at for at, word in enumerate(before) if word in commands), None)
    if start is None:
        if typed.startswith("-"):
            return _starting_with(typed, map(Choice, ("--help", "--version")))
        return _starting_with(typed, (Choice(name, summary_of(command)) for name, command in commands.items()))
    line = Line(commands[before[start]], typed)
    flags = {option.flag: option for option in line.command.options if option.default is not REQUIRED}
    positionals = [option for option in line.command.options if option.default is REQUIRED]
    pending: Option | None = None
    for word in before[start + 1 :]:
        flag, equals, value = word.partition("=")
        if not pending and flag in flags:
            pending = flags[flag] if equals or not isinstance(flags[flag].default, bool) else None
            if not equals:
                continue
            word = value
        if option := pending or (positionals.pop(0) if positionals else None):
            line.given[option.name], pending = os.path.expanduser(os.path.expandvars(word)), None  # noqa: PTH111
    if pending:
        return _values(pending, line)
    flag, equals, value = typed.partition("=")
    if equals and flag in flags:
        found = _values(flags[flag], replace(line, typed=value))
        return found and [replace(choice, word=f"{flag}={choice.word}") for choice in found]
    if positionals and not typed.startswith("-"):
        return _values(positionals[0], line)
    return _starting_with(typed, [Choice("--help"), *(Choice(flag, each.help) for flag, each in flags.items())])
