"""Makes runs a recipe's reference, by writing their curves into its `expect`."""

from __future__ import annotations

import json
import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cairn.files import Document, decode, dump_yaml, parse_yaml, read_bytes, rewrite
from cairn.files.outputs import refuse_run_file
from cairn.files.text import encode_like, source_name
from cairn.findings import CairnError, Finding, InputError, counted, error, warning
from cairn.metrics import curve
from cairn.recipe import Recipe, recipe_from_document, shipped_recipes, stack_for
from cairn.verdict.arms import other_settings
from cairn.verdict.compare import main_metric
from cairn.verdict.differences import record_differences
from cairn.verdict.judgement import MIN_STEPS_SAME
from cairn.verdict.source import Source

_MAX_POINTS = 4000  # over all curves; a recipe's value holds at most 100,000 bytes


def _unfit(source: Source, metric: str) -> str:
    values = curve(source.metrics, metric)
    if source.record and source.record["status"] != "passed":
        return f"its status is {source.record['status']}"
    if len(values) < MIN_STEPS_SAME:
        return f"it has {metric} for {counted(len(values), 'step')}, and a proof needs {MIN_STEPS_SAME}"
    return "" if all(map(math.isfinite, values.values())) else f"its {metric} is not always a finite number"


def _credit(source: Source) -> str:
    if not (record := source.record):
        return f"the log {Path(source.name).name}"
    place = "a mock device" if source.mock else record["stack"]["chip"].upper()
    return f"run {record['id']} on {place}, stack {record['stack']['id']}"


def _reference_entry(sources: Sequence[Source], metric: str | None = None) -> tuple[str, dict[str, Any]]:
    """Return the name and content of an `expect` entry that later runs must reproduce."""
    name, metric = f"-{re.sub('[^A-Za-z0-9_]+', '-', metric)}" if metric else "", metric or main_metric(sources)
    fix = "Choose runs that passed, all mock or all real."
    for source in sources:
        problem = _unfit(source, metric) or ("mock and real runs are mixed" if source.mock != sources[0].mock else "")
        if problem:
            raise CairnError(error("unfit-reference", f"{source.name} cannot be a reference: {problem}.", fix=fix))
    if keys := other_settings(sources):
        message = f"The runs differ in {', '.join(keys[:3])}, so they are not seeds of one experiment."
        raise CairnError(error("unfit-reference", message, fix="Name the runs of one setting."))
    curves = [curve(source.metrics, metric) for source in sources]
    every = math.ceil(sum(map(len, curves)) / _MAX_POINTS)
    kept = set(sorted(set().union(*curves))[::every])
    entry = {
        "metric": metric,
        "source": "; ".join(map(_credit, sources)),
        **({"mock": True} if sources[0].mock else {}),
        "curves": [
            {
                "run": Path(source.name).name,
                "values": {str(s): float(f"{v:.6g}") for s, v in values.items() if s in kept},
            }
            for source, values in zip(sources, curves, strict=True)
        ],
    }
    return f"{'mock-' if sources[0].mock else ''}reference{name}", entry


def _entry_lines(name: str, entry: Mapping[str, Any], indent: str) -> list[str]:
    lines = dump_yaml({name: {key: value for key, value in entry.items() if key != "curves"}}).splitlines()
    if "curves" in entry:
        lines.append("  curves:")
    for each in entry.get("curves", ()):
        # A no-break space keeps a step and its value on one line.
        points = ", ".join(f"{step}:\u00a0{json.dumps(value)}" for step, value in each["values"].items())
        wrapped = textwrap.wrap(points, 108, break_on_hyphens=False)
        lines += [f"    - {dump_yaml({'run': each['run']}).strip()}", "      values: {"]
        lines += [f"        {line}".replace("\u00a0", " ") for line in wrapped]
        lines[-1] += "}"
    return [indent + line for line in lines]


def _span(document: Document, lines: list[str], path: tuple[str, ...]) -> tuple[int, int]:
    """Find the lines of a key and its value, without the comments before the next key."""
    start = document.lines[path]
    later = [line for key, line in document.lines.items() if 0 < len(key) <= len(path) and line > start]
    stop = min(later, default=len(lines) + 1) - 1
    while stop > start and re.fullmatch(r"\s*(#.*)?|\.\.\.|---", lines[stop - 1]):
        stop -= 1
    return start - 1, stop


def _with_entry(text: str, document: Document, name: str, entry: Mapping[str, Any]) -> str:
    """Replace only the entry's own lines, so that the author's comments and layout stay."""
    lines, present = text.removesuffix("\n").split("\n"), document.data.get("expect") or {}
    if "expect" not in document.data:
        start = stop = _span(document, lines, (list(document.data)[-1],))[1]
        new = ["expect:", *_entry_lines(name, entry, "  ")]
    elif not present or re.search(r"^[^#]*\{", lines[document.lines["expect",] - 1]):
        start, stop = _span(document, lines, ("expect",))
        entries = {**present, name: entry}.items()
        new = ["expect:", *(line for key, value in entries for line in _entry_lines(key, value, "  "))]
    else:
        start, stop = _span(document, lines, ("expect", name if name in present else list(present)[-1]))
        new = _entry_lines(name, entry, lines[start][: -len(lines[start].lstrip())])
        start = start if name in present else stop
    return "\n".join([*lines[:start], *new, *lines[stop:]]) + "\n"


def _recipe_file(recipe: str) -> Path:
    """Choose the file to edit. A shipped recipe is extended by a file of its name in the working directory."""
    path = Path(recipe if Path(recipe).is_file() else f"{recipe}.yaml")
    if not path.is_file() and recipe not in shipped_recipes():
        message = f"{recipe} is neither a file nor a shipped recipe." if recipe else "A log does not name its recipe."
        raise InputError(error("no-recipe", message, fix="Name the recipe's file with --recipe."))
    return path


def _store_entry(path: Path, name: str, entry: Mapping[str, Any]) -> Recipe:
    """Put an entry into a recipe file, or into a new one that extends the shipped recipe of the same name."""
    refuse_run_file(path)
    where = source_name(path)
    raw = read_bytes(path) if path.exists() else f"version: 1\nextends: {path.stem}\n".encode()
    text = decode(raw, where)
    recipe_from_document(parse_yaml(text, where), path)
    before = parse_yaml(text, where)
    edited = _with_entry(text, before, name, entry)
    try:
        after = parse_yaml(edited, where)
    except InputError:
        after = Document(where)
    if after.data != {**before.data, "expect": {**(before.data.get("expect") or {}), name: entry}}:
        fix = "Write the recipe's top-level keys one to a line, or name a recipe that extends this one."
        raise InputError(error("cannot-edit", "The entry cannot be added without changing the rest.", where, fix))
    recipe = recipe_from_document(after, path)
    rewrite(path, encode_like(raw, edited))
    return recipe


def _departures(source: Source, recipe: Recipe) -> list[str]:
    if not source.record:
        return []
    if stack_for(recipe).id == source.record["stack"]["id"]:  # 8.x and 8.5.1 are one
        recipe = replace(recipe, cann=parse_yaml(source.record["recipe"], source.name).data["stack"]["cann"])
    now = {**source.record, "recipe": recipe.to_yaml()}
    return [
        f"{each.key}: {' in the run, '.join(each.values)} here" for each in record_differences([source.record, now])
    ]


def adopt(sources: Sequence[Source], recipe: str | None, metric: str | None) -> tuple[Path, str, list[Finding]]:
    """Write the reference into a recipe, by default the first run's. Return file, entry name and warnings."""
    path = _recipe_file(recipe or Path(sources[0].record.get("name", "")).name)
    name, entry = _reference_entry(sources, metric)
    stored, findings = _store_entry(path, name, entry), []
    if other := _departures(sources[0], stored):
        fix = "Bring the recipe in line, or its runs may not reproduce this one."
        findings.append(warning("other-recipe", "The run did not use exactly this recipe.", str(path), fix, other[:12]))
    return path, name, findings
