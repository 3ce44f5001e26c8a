"""The plan of `run`, with what belongs to this machine taken out."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cairn import __version__
from cairn.checks.secrets import secret_findings
from cairn.export.code import code_archive
from cairn.files import read_bytes
from cairn.findings import CairnError, InputError, error
from cairn.host.nodes import nominal_nodes
from cairn.plan import LaunchTarget, Mount, Plan, ResolvedRun
from cairn.plan.environment import RAY_TOKEN, USUAL_SECRETS
from cairn.plan.making import launch_settings, make_plan
from cairn.plan.target import LaunchSettings
from cairn.recipe import Recipe
from cairn.recipe.models import model_field, run_reference, weights_folder, weights_path
from cairn.stack import Stack
from cairn.terminal import printable

_NAME = re.compile(r"[a-z]([a-z0-9-]*[a-z0-9])?")
_LONGEST_NAME = 47  # of a RayJob
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_IMAGE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/@-]*")


@dataclass(frozen=True)
class Portable:
    name: str
    recipe: Recipe  # as it runs: shrunk, in mock mode
    stack: Stack
    plan: Plan
    settings: LaunchSettings
    heading: tuple[str, ...]  # lines for a comment
    run: str  # the run's folder as the trainer sees it
    mounts: tuple[Mount, ...]  # the inputs and the cache, their sources relative to the data root
    files: Mapping[str, bytes]  # what has to travel with the export, by its path in the container
    code: bytes | None  # the archive of the run's code folder
    resolved: ResolvedRun  # with no value of a variable that passes by name

    @property
    def image(self) -> str:
        if not self.plan.image:
            raise InputError(
                error("usage", "Cairn builds no image for CUDA.", "--image", "Name your own with --image.")
            )
        return self.plan.image

    @property
    def tokens(self) -> list[str]:
        return [name for name in self.plan.secrets if name != RAY_TOKEN]


def _default_name(recipe: Recipe, mock: bool) -> str:
    words = re.findall(r"[a-z0-9]+", (f"mock {recipe.name}" if mock else recipe.name).lower())
    named = words and words[0][0].isalpha()
    return "-".join(words if named else ["run", *words])[:_LONGEST_NAME].rstrip("-")


def _refuse_bad_flags(name: str, image: str | None, secrets: Sequence[str]) -> None:
    findings = []
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        fix = f"Use up to {_LONGEST_NAME} lower-case letters, digits and inner dashes, beginning with a letter."
        findings.append(error("usage", f"{name!r} cannot name a job.", "--job", fix))
    if image is not None and not _IMAGE.fullmatch(image):
        findings.append(error("usage", f"{image!r} is not an image's name.", "--image", "Write REGISTRY/NAME:TAG."))
    if not all(map(_VARIABLE.fullmatch, secrets)):
        findings.append(error("usage", "This is not a variable's name.", "--secret", "Give the name, not the value."))
    if findings:
        raise InputError(*findings)


def model_place(recipe: Recipe, role: str) -> str:
    return recipe.where(model_field(role))


def model_elsewhere(where: str) -> InputError:
    fix = "Move or link it to weights/Family/Name there, and name it Family/Name."
    return InputError(error("export-path", "An export finds its models under the data root.", where, fix))


def _refuse_models_elsewhere(run: ResolvedRun) -> None:
    for role, model in run.recipe.all_models.items():
        where, path = model_place(run.recipe, role), weights_path(model, run.root)
        if run.mock and weights_folder(model) not in run.mock.kept_inputs:
            continue
        if not path.is_relative_to(run.root):
            raise model_elsewhere(where)
        if (reference := run_reference(model)) and not path.exists():
            fix = f"Run `cairn merge {reference[0]} --step {reference[1]}` first."
            raise CairnError(error("no-weights", f"{model} has not been merged, and an export cannot.", where, fix))


def portable_plan(
    run: ResolvedRun, name: str | None = None, secrets: Sequence[str] = (), *, ray_starts_outside: bool = False
) -> Portable:
    """Make the plan of an export. No path of this machine reaches the result."""
    recipe, stack, root = run.recipe, run.stack, run.root
    name = _default_name(recipe, run.options.mock) if name is None else name
    _refuse_bad_flags(name, run.options.image, secrets)
    by_name = tuple(dict.fromkeys([*USUAL_SECRETS, *secrets]))
    recipe = replace(recipe, env={key: value for key, value in recipe.env.items() if key not in by_name})
    if held := secret_findings(recipe, run.code):
        raise CairnError(*held, error("not-exported", "Nothing was exported: --force does not cover a secret."))
    heading = [f"{recipe.name}: {recipe.description}" if recipe.description else recipe.name]
    heading.append(f"Exported by Cairn {__version__}. {stack.describe()}.")
    run = replace(run, recipe=recipe)
    hardware = () if run.mock else nominal_nodes(recipe)
    nodes = tuple(replace(node, address=f"node{rank}") for rank, node in enumerate(hardware))
    target = LaunchTarget(nodes, name, exported_secrets=by_name, ray_starts_outside=ray_starts_outside)
    plan = make_plan(run, target)
    if run.mock:
        heading.append(f"A MOCK run on the CPU at depth {run.mock.depth}: it is no evidence for a result on hardware.")
    _refuse_models_elsewhere(run)
    reward = str(recipe.loose_reward.file) if recipe.loose_reward else None
    return Portable(
        name,
        run.effective,
        stack,
        plan,
        launch_settings(run, target),
        heading=tuple(printable(" ".join(line.split())) for line in heading),
        run=run.run_mount(target).target,
        mounts=tuple(
            replace(mount, source=str(Path(mount.source).relative_to(root)))
            for mount in plan.mounts
            if mount.source != reward and not Path(mount.source).is_relative_to(run.folder(target))
        ),
        files={mount.target: read_bytes(Path(mount.source)) for mount in plan.mounts if mount.source == reward},
        code=code_archive(run.code) if run.code else None,
        resolved=run,
    )
