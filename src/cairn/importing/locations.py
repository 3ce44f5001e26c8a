"""From one machine's paths to the names of the data root's layout."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from cairn.bash import Call, file_and_line, plain
from cairn.bash.file_lookup import find_referenced_file
from cairn.bash.trace import MARKS
from cairn.importing.draft import Draft
from cairn.paths import DATA_PREFIX, display_path, expand_home
from cairn.recipe import catalogue, data_file, weights_folder
from cairn.recipe.layers import Entry
from cairn.recipe.models import model_field

CONTAINER_ROOT = f"{DATA_PREFIX}/"
_HUB_ID = re.compile(r"(?!(?:models?|weights?|ckpts?|checkpoints?)/)\w[\w.-]*/\w[\w.-]*")
_HUB_CACHE = re.compile(r"models--([\w.-]+?)--([\w.-]+)(?:/|$)")
_NAMELESS = re.compile(
    r"actor|critic|hf|huggingface|merged(_\w+)?|final|model|(global_step|checkpoint|iter|step)[_-]\d+"
)
_PLACEHOLDER = re.compile(r"<[^<>]+>|(^|/)path[/_]to[/_]|(^|[/_-])your[/_-]", re.IGNORECASE)
_DATA_HOMES = re.compile(r"data(sets?)?|verlData|home|root|mnt|tmp|weights|cache|runs", re.IGNORECASE)
_OUTPUT = re.compile(
    r"(data_dir|log_dir|save_path|output_(dir|path)|dump-details|(wandb|tensorboard)-dir|save-[\w-]+)$"
)


def is_machine_path(text: str) -> bool:
    return bool(re.match(r"~/|/[^/\s]+/|/(root|data|mnt|home)$", plain(text)))


def _steps(path: str) -> list[str]:
    """Return the parts of a path that are known: those after the last one with a gap."""
    parts = PurePosixPath(path).parts
    start = max((at + 1 for at, part in enumerate(parts) if MARKS.search(part)), default=0)
    return [part.lstrip(".~").replace("\\", "-") for part in parts[start:] if part.strip("/.~")]


def model_name(path: str) -> str | None:
    if cached := _HUB_CACHE.search(path):
        return f"{cached[1]}/{cached[2]}"
    if not (steps := _steps(path)):
        return None
    if steps[-3:-2] == ["weights"] or _HUB_ID.fullmatch(path.rstrip("/")):
        return "/".join(steps[-2:])
    start = max((at for at, step in enumerate(steps) if not _NAMELESS.fullmatch(step)), default=0)
    name, parent = "-".join(steps[start:]), "".join(steps[start - 1 : start]) if start else ""
    if known := next((model for model in catalogue.models() if model.lower().endswith(f"/{name.lower()}")), None):
        return known
    families = {model.partition("/")[0] for model in catalogue.models()}
    if family := next((family for family in sorted(families) if name.lower().startswith(family.lower())), None):
        return f"{family}/{name}"
    names_a_family = parent and any(
        word and word in name.lower() for word in parent.lower().split("-") if len(word) > 3
    )
    return f"{parent if names_a_family else 'local'}/{name}"


def data_name(path: str, split: str, data_format: str) -> str | None:
    if not (steps := _steps(path)):
        return None
    *folders, file = steps
    for name, dataset in catalogue.datasets().items():
        said = (PurePosixPath(file).stem.lower(), "".join(folders[-1:]).lower().replace("_sft", "-sft"))
        is_named = name in said or name.removesuffix("-jsonl").removesuffix("-sft") in said
        if is_named and file == dataset.file(split).name and dataset.format == data_format:
            return name
    if path.startswith(CONTAINER_ROOT) and not MARKS.search(path):
        return path.removeprefix(CONTAINER_ROOT)
    home = max((at for at, folder in enumerate(folders) if _DATA_HOMES.fullmatch(folder)), default=-1)
    if inside := folders[home + 1 :]:
        depth = 2 if home >= 0 and folders[home].lower().startswith("data") else 1
        return "/".join([*inside[-depth:], file])
    stem = PurePosixPath(file).stem
    return f"{'data' if stem in ('train', 'test', 'val') else stem}/{file}"


def _note_path(draft: Draft, path: str, used: str, outcome: str, fix: str) -> None:
    """Warn at the line that spells out the path's beginning, which may be far above its use."""
    if path.startswith(CONTAINER_ROOT):
        return
    beginning = "/".join(plain(path).split("/")[:3])
    file, number = file_and_line(used)
    lines = draft.trace.texts.get(file, "").split("\n")[:number]
    code = [(n, line.partition("#")[0]) for n, line in enumerate(lines, 1)]
    spelled = [n for n, line in code if path in line] or [
        n for n, line in code if beginning in line and is_machine_path(path)
    ]
    where = f"{file}:{spelled[-1]}" if spelled else used
    subject = draft.trace.shown(path) + (f", used at {used}," if where != used else "")
    draft.warn("personal-path", f"{subject} is a path on one machine. {outcome}", where, fix)


def _note_move(draft: Draft, path: str, relative: str, where: str, fetched: bool) -> None:
    fix = "Move or link it there" + (", or let `cairn fetch` download it." if fetched else ".")
    _note_path(draft, path, where, f"The recipe has $DATA_PATH/{relative} in its place.", fix)


def note_checkpoint_folder(draft: Draft, key: str, folder: Entry) -> None:
    if is_machine_path(folder.text):
        fix = "Nothing; `cairn resume` finds them there."
        _note_path(draft, folder.text, folder.where, "Checkpoints go to the run's folder.", fix)
    else:
        draft.leave_out(key, "checkpoints go to the run's folder", folder.where)


def place_model(draft: Draft, role: str, key: str, path: str, where: str) -> None:
    if not (name := model_name(path)):
        if draft.usable(key, path, where):
            draft.fail("cannot-evaluate", f"{key} names no model.", where, "Give one with --model.")
        return
    draft.fields[model_field(role)] = Entry(name, where)
    if name.startswith("local/") and _PLACEHOLDER.search(path):
        message = f"{key} is {draft.trace.shown(path)}, a placeholder that was never filled in."
        draft.fail("placeholder", message, where, "Give the model with --model." if role == "model" else "Fill it in.")
        return
    if path.rstrip("/") != name:
        _note_move(draft, path, weights_folder(name), where, fetched=name in catalogue.models())


def place_data(draft: Draft, split: str, key: str, paths: Sequence[str], where: str, data_format: str) -> None:
    names: dict[str, str] = {}
    for path in paths:
        if not (name := data_name(path, split, data_format)):
            if draft.usable(key, path, where):
                draft.fail("cannot-evaluate", f"{key} names no file.", where, "Give the file's path in the script.")
            continue
        while names.get(name, path) != path:  # another file of the same name
            folder, _, file = data_file(name, split).partition("/")
            name = f"{folder}-2/{file}"
        names[name] = path
        _note_move(draft, path, data_file(name, split), where, fetched="/" not in name)
    # A file that is listed twice weighs twice.
    if listed := [name for path in paths for name, source in names.items() if source == path]:
        draft.fields[f"data.{split}"] = Entry(listed[0] if len(listed) == 1 else listed, where)


def find_file(draft: Draft, call: Call, path: str, where: str) -> Path | None:
    """Find a file that the script names. Where only the end of its path fits, say which file was taken."""
    path = re.sub("^~", str(expand_home("~")), path)
    found = find_referenced_file(draft.trace, path, call.folder, draft.script.absolute().parent)
    if found is None or found in draft.trace.written:
        return None
    if not is_at(found, path, call.folder):
        message = f"{draft.trace.shown(path)} is not on this machine, so {display_path(found)} was taken in its place."
        draft.warn("other-file", message, where, "Nothing, if that is the same file.")
    return found


def is_at(file: Path, path: str, folder: Path) -> bool:
    """Tell whether a path leads to a file from `folder`, or from any other that a script may be started in."""
    named = Path(os.path.normpath(folder / plain(path)))
    return file == named or (named.is_relative_to(folder) and file.match(glob.escape(str(named.relative_to(folder)))))


def place_reward(draft: Draft, call: Call, path: str, function: str, where: str) -> None:
    if not draft.usable("The reward function", f"{PurePosixPath(path).name}{function}", where):
        return
    found = find_file(draft, call, path, where)
    draft.fields["reward.file"] = Entry(found or Path(PurePosixPath(plain(path)).name), where)
    draft.fields["reward.function"] = Entry(function, where)
    if not found:
        message = (
            f"The reward file {draft.trace.shown(path)} is not on this machine. The recipe expects it beside itself."
        )
        draft.warn("missing-file", message, where, "Copy it there.")


def portable_path(draft: Draft, key: str, text: str, where: str) -> str:
    """Return a setting's text, with the place of an output moved into the run's folder."""
    if text.startswith(CONTAINER_ROOT) or not (
        is_machine_path(text) and _OUTPUT.search(key) and (steps := _steps(text))
    ):
        return text
    outcome = f"{key} now is {steps[-1]}, in the run's work folder."
    _note_path(draft, text, where, outcome, "Nothing, unless the output has to go elsewhere.")
    return steps[-1]
