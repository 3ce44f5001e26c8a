"""From what a user names, a run or anyone's log, to its numbers."""

from __future__ import annotations

import contextlib
import re
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cairn.files.text import source_name
from cairn.findings import InputError, error
from cairn.metrics import Metrics
from cairn.metrics.quantities import all_names
from cairn.metrics.reading import read_file
from cairn.metrics.tables import UNNAMED, split_runs
from cairn.paths import RUN_RECORD, expand_home
from cairn.runs import Run, find_run, up_to_date
from cairn.runs.folder import named_runs
from cairn.runs.log_metrics import run_metrics
from cairn.runs.record import settings_text, value_text
from cairn.terminal import printable, say
from cairn.verdict.arms import arms_of, is_seed, other_settings
from cairn.verdict.source import Source

_MOST_ARMS = 12
_RUN_FILE = re.compile(r"/(run\.log|node\d+\.log|metrics\.jsonl|work/metrics-\d+\.jsonl|tensorboard(/.*)?)$")


def _record_beside(path: Path) -> bytes:
    """Return the record of the run that wrote a file. It is not parsed: a damaged one must not hide the log."""
    path = path.resolve()
    if not (found := _RUN_FILE.search(path.as_posix())):
        return b""
    record = Path(path.as_posix()[: found.start()], RUN_RECORD)
    return record.read_bytes() if record.is_file() else b""


def _from_file(path: Path) -> Source:
    reading, record = read_file(path), _record_beside(path)
    mock = reading.mock or bool(re.search(rb'"mock":\s*true', record))
    # The run's own status comes before those of its attempts.
    status = re.search(rb'"status":\s*"(\w+)"', record)
    failed = status is not None and status[1] == b"failed"
    return Source(source_name(path), reading.metrics, mock, failed=failed, findings=reading.findings)


def _from_run(run: Run) -> Source:
    return Source(run.id, run_metrics(run), run.record.mock, asdict(run.record))


def load_source(name: str, root: Path) -> Source:
    path = expand_home(name)
    is_run = path.name == RUN_RECORD or (path / RUN_RECORD).is_file()
    # A run's name may hold a dot.
    if name == "-" or (not is_run and (path.exists() or (path.suffix and not named_runs(name, root)))):
        return _from_file(path)
    return _from_run(find_run(name, root))


def require_metrics(source: Source) -> Source:
    # A run may have no steps yet, but a file with none is the wrong file.
    if not source.metrics and not source.record:
        fix = "Give a log of verl, slime or vime, verl's JSON Lines, TensorBoard's folder, or a table of steps. "
        fix += "If the run failed before its first step, `cairn explain` says why."
        raise InputError(error("no-metrics", "No metrics were found.", source.name, fix))
    return source


def _named(metrics: Metrics, metric: str, label: str) -> Metrics:
    if list(all_names(metrics)) != [UNNAMED]:
        return metrics
    say(printable(f"{label} does not name its metric: it is taken for {metric}."))
    return {step: {metric: values[UNNAMED]} for step, values in metrics.items()}


def step_range(text: str | None) -> range | None:
    """Read `100` as up to step 100, and `50:100` as from 50 to 100."""
    if text is None:
        return None
    found = re.fullmatch(r"(?:(\d{1,12}):)?(\d{1,12})", text)
    if not found or int(found[1] or 0) > int(found[2]):
        raise InputError(error("usage", f"{text!r} is no range of steps.", "--steps", "Write 100, or 50:100."))
    return range(int(found[1] or 0), int(found[2]) + 1)


def within(source: Source, steps: range | None) -> Source:
    if steps is None:
        return source
    return replace(source, metrics={step: values for step, values in source.metrics.items() if step in steps})


def _sweep(name: str, root: Path) -> list[Source]:
    """Load the runs of a sweep, or for NAME:KEY=VALUE,... those with these values. Anything else gives none."""
    if name in ("-", "last") or expand_home(name).exists() or (root / "runs" / name).exists():
        return []
    sweep, _, wanted = name.partition(":")
    runs = [run for run in named_runs(sweep, root) if run.record.sweep]
    for pair in wanted.split(",") if runs and wanted else ():
        key, _, value = pair.partition("=")
        known = [(run, item) for run in runs for item in run.record.sweep.items()]
        if not (runs := [run for run, item in known if _is_setting(item, key, value)]):
            fix = f"It has {', '.join(dict.fromkeys(settings_text(dict([item])) for _, item in known))}."
            raise InputError(error("no-run", f"No run of the sweep {sweep} has {pair}.", fix=fix))
    return [_from_run(up_to_date(run)) for run in runs]


def _is_setting(setting: tuple[str, Any], key: str, text: str) -> bool:
    with contextlib.suppress(ValueError):
        if float(text) == setting[1]:
            text = value_text(setting[1])
    return f".{setting[0]}".endswith(f".{key}") and text == value_text(setting[1])


def _runs_in(name: str, root: Path, unnamed: str) -> list[Source]:
    source = require_metrics(load_source(name, root))
    runs = {f"{source.name}: {run}" if run else source.name: part for run, part in split_runs(source.metrics).items()}
    return [replace(source, name=label, metrics=_named(part, unnamed, label)) for label, part in runs.items()]


@dataclass(frozen=True)
class Named:
    """The runs that one argument stands for: a sweep or a W&B export has several."""

    name: str
    runs: Sequence[Source]
    is_sweep: bool


def load_named(names: Sequence[str], root: Path, steps: range | None = None, unnamed: str = "reward") -> list[Named]:
    """Load what each name stands for. A sweep leaves out the runs that are named by themselves or twice.

    TensorBoard's export does not always say which metric it holds; then it is taken for `unnamed`.
    """
    if list(names).count("-") > 1:
        raise InputError(error("usage", "Standard input can be read only once.", fix="Name a file for the other."))
    sweeps = [_sweep(name, root) for name in names]
    singles = [[] if sweep else _runs_in(name, root, unnamed) for name, sweep in zip(names, sweeps, strict=True)]
    seen, loaded = {run.name for runs in singles for run in runs}, []
    for name, sweep, single in zip(names, sweeps, singles, strict=True):
        runs = single or [run for run in sweep if run.name not in seen]
        seen.update(run.name for run in runs)
        loaded.append(Named(name, [within(run, steps) for run in runs], bool(sweep)))
    return loaded


def _seeds_like(run: Source | None, sweep: Named) -> Sequence[Source]:
    """Choose of a sweep's ended runs those of one arm: its only one, or that with the settings of `run`."""
    ended = [each for each in sweep.runs if each.status in ("passed", "failed")]
    arms = arms_of(ended)
    alike = [arm for arm in arms if run and run.record and not other_settings([run, arm.runs[0]])]
    if run and run.record and run.record["options"]["name"] == sweep.name:  # its own sweep's other arms are no seeds
        arms = alike
    if len(alike) == 1 or len(arms) == 1:
        return (alike or arms)[0].runs
    if not arms:
        message = f"The sweep {sweep.name} has no run that has ended and could be a reference here."
        raise InputError(
            error("no-run", message, fix="Wait for another seed of the same settings. `cairn report` ranks the arms.")
        )
    values = (f"{key}={value_text(value)}" for key, value in ended[0].record["sweep"].items() if not is_seed(key))
    fix = f"Name one arm, such as {shlex.quote(sweep.name.partition(':')[0] + ':' + ','.join(values))}."
    message = f"The sweep {sweep.name} has {len(arms)} arms, and only the seeds of one can be references."
    raise InputError(error("several-runs", message, fix=fix, evidence=[arm.label for arm in arms[:_MOST_ARMS]]))


def run_and_references(loaded: Sequence[Named]) -> list[Source]:
    first, *others = loaded
    if others and len(first.runs) != 1:
        fix = "Give several runs as the reference, and one run alone first."
        raise InputError(error("several-runs", f"This holds {len(first.runs)} runs, not one.", first.name, fix))
    sources: list[Source] = []
    for each in loaded:
        sources += _seeds_like(next(iter(sources), None), each) if each.is_sweep else each.runs
    return sources


def load_sources(names: Sequence[str], root: Path, steps: range | None = None, unnamed: str = "reward") -> list[Source]:
    """Load a run and its references."""
    return run_and_references(load_named(names, root, steps, unnamed))
