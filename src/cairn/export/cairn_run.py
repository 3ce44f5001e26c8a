"""The bash with which every node of a platform's job starts the same `cairn run`.

It expects DATA_PATH, and an empty folder JOB. STACK_PYTHON, if set, is the Python that has the stack.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cairn import __version__
from cairn.export.bash import after, function, quote, unpack_archive, write_file
from cairn.export.code import code_archive
from cairn.export.installation import PYTHON_TAG, release_folder
from cairn.export.portable import Portable, model_elsewhere, model_place
from cairn.files import read_bytes
from cairn.findings import Finding, warning
from cairn.images import plan_build
from cairn.images.pins import PINS_FILE, pins_for, pins_text
from cairn.paths import IMAGES
from cairn.plan import ResolvedRun
from cairn.plan.environment import USUAL_SECRETS
from cairn.recipe import Recipe
from cairn.recipe.code import Code, CodeFile
from cairn.recipe.models import is_folder
from cairn.recipe.recipe import CODE
from cairn.registry import code_folder, own_trainers, trainer_folders
from cairn.runs.kept_stack import stack_files

_RECIPE, _STACK, _TRAINERS = "recipe", "stack", "trainers"  # in JOB


def with_stack_image(job: Portable) -> Portable:
    """Take the image without the recipe's packages and patches, which the local runtime adds itself."""
    run = job.resolved
    return replace(job, plan=replace(job.plan, image=replace(run, stack=replace(run.stack, additions=None)).image))


def packages_on_nodes(job: Portable) -> Iterator[Finding]:
    if job.stack.additions:
        message = "Cairn adds the recipe's packages and patches when the job starts, which needs a package index."
        where = job.recipe.where("packages" if job.recipe.packages else "patches")
        yield warning("packages-on-nodes", message, where, "Give the stack's own image, not one built with --recipe.")


def _recipe(run: ResolvedRun) -> Recipe:
    models = dict(run.recipe.all_models)
    for role, model in models.items():
        if is_folder(model):
            if Path(model).parent.parent != run.root / "weights":
                raise model_elsewhere(model_place(run.recipe, role))
            models[role] = Path(model).relative_to(run.root / "weights").as_posix()
    # A series such as 8.x may mean another stack next year.
    exact = replace(run.recipe, cann=run.stack.cann, trainer_version=run.stack.trainer_version)
    return replace(exact, model=models.pop("model"), models=models)


def _own_trainers(run: ResolvedRun) -> list[Path]:
    used = (trainer_folders()[run.recipe.trainer], code_folder(run.recipe.trainer))
    return [folder for folder in own_trainers() if folder in used]


def _files(run: ResolvedRun) -> Code:
    """Collect what a node needs beside the recipe and Cairn, by its place in JOB."""
    stack, named = run.stack, {}
    if reward := run.recipe.loose_reward:
        named[f"{_RECIPE}/{reward.file.name}"] = reward.file
    if stack.folder != IMAGES:
        named |= {f"{_STACK}/{place}": file for place, file in stack_files(stack, [stack.arch]).items()}
    for folder in _own_trainers(run):
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            if not any(part[0] == "." or part == "__pycache__" for part in file.relative_to(folder).parts):
                named[f"{_TRAINERS}/{file.relative_to(folder.parent)}"] = file
    files = {place: CodeFile(file, read_bytes(file), False) for place, file in named.items()}
    wanted = {pin.key for pin in plan_build(stack, run.options.mock).open_pins}
    if pins := {key: pin for key, pin in pins_for(stack).items() if key in wanted}:
        files[PINS_FILE] = CodeFile(Path(PINS_FILE), pins_text(pins).encode(), False)
    return files | {f"{_RECIPE}/{CODE}/{place}": file for place, file in run.code.items()}


def _recipe_file(job: Portable) -> str:
    return f"{_RECIPE}/{job.resolved.recipe.name}.yaml"


def unpacking(job: Portable) -> Iterator[str]:
    run = job.resolved
    folders = [_RECIPE, *(f"{_RECIPE}/{CODE}/{root.name}" for root in run.recipe.code if root.is_dir())]
    yield "mkdir -p " + " ".join(after("JOB", f"/{folder}") for folder in folders)
    yield from write_file(after("JOB", f"/{_recipe_file(job)}"), _recipe(run).to_yaml().encode())
    if files := _files(run):
        yield from unpack_archive('"$JOB"', code_archive(files))


def _flags(job: Portable) -> Iterator[str]:
    yield from ("--runtime", "local", "--name", job.name)
    for name, value in replace(job.resolved.options, image=None).given().items():
        yield "--" + name.replace("_", "-")
        if value is not True:
            yield str(value)
    yield from (word for name in job.tokens if name not in USUAL_SECRETS for word in ("--secret", name))


def _start(job: Portable) -> Iterator[str]:
    run = job.resolved
    yield "set -euo pipefail"
    yield 'cd "$JOB"'
    yield "python=${STACK_PYTHON:-python3}"
    yield f"""installed=$DATA_PATH/{release_folder()}-$("$python" -c {quote(PYTHON_TAG)})"""
    yield "if [[ -d $installed ]]; then"
    yield "  # An environment of its own keeps Cairn's packages apart from the trainer's."
    yield '  own=$(mktemp -d "$JOB/python.XXXXXX")'
    yield '  "$python" -m venv --without-pip "$own"'
    yield '  packages=("$own"/lib/python*/site-packages)'
    yield '  rmdir "${packages[0]}"'
    yield '  ln -s "$installed" "${packages[0]}"'
    yield '  cairn=("$own/bin/python" -m cairn)'
    yield f'elif [[ $(cairn --version 2> /dev/null) == "Cairn {__version__}" ]]; then'
    yield "  cairn=(cairn)"
    yield "else"
    yield f'  echo "error: Cairn {__version__} is neither on PATH nor in $installed." >&2'
    yield """  echo "  Export again with --with-cairn, this data root and --arch $(uname -m)." >&2"""
    yield "  exit 3"
    yield "fi"
    yield f'export CAIRN_STACKS="$JOB/{_STACK}"' if run.stack.folder != IMAGES else "unset CAIRN_STACKS"
    if trainers := _own_trainers(run):
        yield "export CAIRN_TRAINERS=" + ":".join(after("JOB", f"/{_TRAINERS}/{folder.name}") for folder in trainers)
    yield f'exec "${{cairn[@]}}" run {quote(_recipe_file(job))} ${{STACK_PYTHON:+--python "$STACK_PYTHON"}} \\'
    yield "  " + " ".join(map(quote, _flags(job)))


def start_function(job: Portable) -> list[str]:
    return function("start_cairn", _start(job))
