from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cairn.bash import evaluate, file_and_line
from cairn.files.text import read_text, source_name
from cairn.findings import CairnError, Finding, InputError, error, warning
from cairn.importing import environment, writing
from cairn.importing.draft import Draft
from cairn.importing.launch import Importer, Launch, find_launch
from cairn.importing.side_files import bring_side_files
from cairn.recipe import Overrides, Recipe, find_recipe, load_recipe, stack_for
from cairn.recipe.layers import Entry, flag_layer, split_pair
from cairn.recipe.starter import reference_to
from cairn.stack import Chip, all_chips, find_chip, resolve_stack

_CAIRN_IMAGE = re.compile(r"cairn-\w+:([\w.]+)-(\w+)-(?:v([\w.]+)-)?")


@dataclass(frozen=True)
class Imported:
    text: str  # the recipe, as YAML
    recipe: Recipe  # its origins are lines of the script
    findings: tuple[Finding, ...]  # an error means that the recipe lacks something that the script has
    argv: tuple[str, ...]  # what the script passes to the trainer; "…" stands for a part that is not known


def is_script(path: Path) -> bool:
    if path.suffix in (".sh", ".bash", ".slurm", ".sbatch"):
        return True
    try:
        # Reading a pipe would use it up.
        return path.is_file() and bool(re.match(r"#!.*sh\b", read_text(path)))
    except (InputError, OSError, ValueError):
        return False


def _mentions(text: str, chip: Chip) -> bool:
    names = "|".join([chip.name, *(f"{name}[0-9]?" for name in chip.other_names)])
    return bool(chip.soc_prefix and re.search(rf"(?<![a-z0-9])({names})(?![a-z0-9])|{chip.soc_prefix}", text.lower()))


def _guess_stack(draft: Draft, launch: Launch, base: Recipe | None) -> bool:
    """Guess the stack, and tell whether the script or the base states it."""
    image = next(filter(None, (_CAIRN_IMAGE.search(word.text) for word in launch.wrapper)), None)
    cann = launch.importer.usual_cann
    if cann == "x":
        cann = resolve_stack(launch.trainer, cann).cann
    heading = " ".join(
        [draft.script.name, *re.findall(r"(?m)^#.*|SOC_VERSION=.*", draft.trace.texts[source_name(draft.script)])[:5]]
    )
    chip = next((chip.name for chip in all_chips().values() if _mentions(heading, chip)), find_chip().name)
    if any(word.text == "--gpus" for word in launch.wrapper):
        chip = next(chip.name for chip in all_chips().values() if not chip.is_ascend)
    version = None
    if base and base.trainer == launch.trainer:
        cann, chip, version = base.cann, base.chip, base.trainer_version
    elif image and image[2] in all_chips():
        cann, chip, version = image[1].upper(), image[2], image[3]
    stack = {"stack.trainer": launch.trainer, "stack.cann": cann, "stack.version": version, "hardware.chip": chip}
    draft.fields |= {key: Entry(value, draft.where) for key, value in stack.items() if value}
    return bool(base or image)


def _require_inputs(draft: Draft, base: Recipe | None) -> None:
    wanted = {"model": ("model", "Give it with --model."), "data.train": ("training data", "Add it to the script.")}
    for key, (what, fix) in wanted.items():
        if key not in draft.fields and not base:
            missing = error("incomplete", f"No recipe can be made: the {what} is not known.", draft.where, fix)
            raise CairnError(*(finding for finding in draft.findings if finding.severity == "error"), missing)


def _findings(draft: Draft) -> tuple[Finding, ...]:
    findings = [replace(finding, message=draft.shown(finding.message)) for finding in draft.findings]
    for name, gap in draft.trace.undefined.items():
        if name not in draft.reported:
            fix = "Supply it with --arg." if name.isdigit() else f"If it should have a value, give --env {name}=VALUE."
            findings.append(warning("undefined-variable", f"${name} is not defined, so it is empty.", gap.where, fix))
    findings.sort(key=lambda finding: (finding.severity != "error", file_and_line(finding.where)))
    if left_out := sorted(dict.fromkeys(draft.left_out), key=lambda item: file_and_line(item.where)):
        lines = [f"{where}: {text}" for text, where in left_out[:100]]
        message = f"The recipe leaves out {len(left_out)} of the script's commands, variables and arguments."
        findings.append(warning("left-out", message, left_out[0].where, "Look for any that your job needs.", lines))
    return tuple(dict.fromkeys(findings))


def import_script(
    path: Path,
    importers: Sequence[Importer],
    *,
    env: Mapping[str, str] | None = None,
    arguments: Sequence[str] = (),
    base: str | None = None,
    overrides: Overrides | None = None,
    folder: Path | None = None,
) -> Imported:
    """Read a launch script as a recipe, without running it.

    `env` and `arguments` are the script's variables and "$@"; so is `overrides.env`, while the rest of `overrides`
    changes the recipe. With `base`, the recipe extends that one. `folder` is where the recipe will be kept.
    Raises `InputError` for a script that cannot be read, and `CairnError` if no recipe can be made of it.
    """
    overrides, folder = overrides or Overrides(), (folder or Path()).absolute()
    variables = {**(env or {}), **dict(split_pair("--env", given, "NAME=VALUE") for given in overrides.env)}
    flags = flag_layer(replace(overrides, env=()))
    parent = load_recipe(base) if base else None
    chip = find_chip(overrides.chip or (parent.chip if parent else None))
    trace = evaluate(path, variables, arguments, ascend=chip.is_ascend)
    launch, findings = find_launch(trace, source_name(path), importers)
    draft = Draft(trace, path, launch.entry.where, findings=findings)
    is_stated = _guess_stack(draft, launch, parent)
    if overrides.cann:
        draft.fields.pop("stack.version", None)
    elif overrides.trainer_version and not is_stated:
        having = resolve_stack(launch.trainer, "x", version=overrides.trainer_version)
        draft.fields["stack.cann"] = Entry(having.cann, draft.where)
    draft.fields |= {key: entry for key, entry in flags.entries.items() if key in (*draft.fields, "stack.version")}
    launch.importer.convert(draft, launch, choose_stack=not (is_stated or overrides.cann or overrides.trainer_version))
    if draft.main_file:
        draft.findings = [finding for finding in draft.findings if finding.code != "entry-point"]
    draft.fields.setdefault("stack.version", Entry(stack_for(draft.recipe()).trainer_version, draft.where))
    environment.drop_secrets(draft)
    for key, entry in list(draft.settings.items()):
        if not draft.usable(key, json.dumps(entry.value, ensure_ascii=False), entry.where):
            del draft.settings[key]
    environment.import_environment(draft, launch, launch.importer.own_environment(draft.recipe()))
    environment.list_commands(draft, launch)
    bring_side_files(draft, launch.call, draft.main_file)
    writing.apply_flags(draft, flags)
    environment.drop_secrets(draft)  # those of --set
    if overrides.model:
        draft.findings = [found for found in draft.findings if not found.fix.endswith("--model.")]
    _require_inputs(draft, parent)
    entries, unset = writing.difference(draft, parent) if parent else (writing.entries_of(draft), [])
    extends = base and reference_to(find_recipe(base).resolve(), folder)
    text = writing.recipe_text(draft, entries, {"extends": extends, "unset": unset}, folder)
    argv = tuple(draft.shown(word.text) for word in launch.call.words[len(launch.wrapper) + 1 :])
    return Imported(text, writing.load(draft, text, folder), _findings(draft), argv)
