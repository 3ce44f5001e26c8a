from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from cairn.cli.command import Result, command
from cairn.cli.option import require_file_place
from cairn.findings import Finding, InputError, error, has_errors
from cairn.run_options import RunOptions

if TYPE_CHECKING:
    from cairn.recipe import Overrides, Recipe


_FORMS = ("volcano", "slurm", "kuberay", "sh")
_WITH_CAIRN, _KUBERNETES = ("volcano", "slurm"), ("volcano", "kuberay")
_SUPERVISION = ("restarts", "stall_minutes", "stop_on_warning", "join_seconds")
_ONLY_FOR = {
    **dict.fromkeys(("resource", "queue"), ("volcano", "slurm", "kuberay")),
    **dict.fromkeys(("claim", "host_path", "mount_driver", "volcano"), _KUBERNETES),
    **dict.fromkeys(("with_cairn", *_SUPERVISION), _WITH_CAIRN),
}


def _refuse_other_flags(to: str | None, flags: Mapping[str, object]) -> None:
    if to not in _FORMS:
        raise InputError(error("usage", "Say what to export to.", "--to", "Give volcano, slurm, kuberay or sh."))
    findings = [
        error("usage", f"This flag is for --to {' or '.join(forms)}.", f"--{name.replace('_', '-')}", "Drop it.")
        for name, forms in _ONLY_FOR.items()
        if flags.get(name) not in (None, False) and to not in forms
    ]
    if findings:
        raise InputError(*findings)


def _print(text: str) -> None:
    # As UTF-8 in any locale: a replaced character would change a value.
    sys.stdout.buffer.write(text.encode())


def _save(out: str, text: str, recipe: Recipe, *, executable: bool) -> None:
    from cairn.files import is_stream, write_output
    from cairn.terminal import say

    require_file_place(path := Path(out))
    write_output(path, text, executable=executable, sources=recipe.source_files)
    if not is_stream(path):
        say(f"Wrote {out}")


@command(
    "export",
    example="cairn export dapo_qwen3_14b --to volcano --image registry.example.com/verl:1 --with-cairn\n"
    "cairn export dapo_qwen3_14b --to slurm --image verl.sif --with-cairn --out dapo.sbatch\n"
    "cairn export dapo_qwen3_14b --to kuberay --image registry.example.com/verl:1 --volcano\n"
    "cairn export dapo_qwen3_8b --to sh --mock --out dapo.sh",
    to="volcano or slurm, whose jobs run Cairn and keep a record; kuberay; or sh, which needs only Docker.",
    out="Write to this file, not to stdout.",
    mock="Export the mock run.",
    image="The image's name where the export will run (default: the stack's own tag). slurm: a .sif file.",
    run_flags=("mock", "image", "steps", *_SUPERVISION),
    with_cairn="volcano, slurm: install this Cairn under the data root, for nodes that do not have it.",
    job="Names the job and its run folder (default: from the recipe's name).",
    arch="The architecture where the export will run: aarch64 or x86_64 (default: this machine's).",
    secret="NAME: one more variable that passes by name, as HF_TOKEN does. Repeatable.",
    force="Export in spite of any error of `check` but a secret.",
    resource="The devices' resource (default: huawei.com/Ascend910; for slurm, the GRES npu).",
    claim="volcano, kuberay: the volume claim that holds the data root (default: cairn-data).",
    host_path="volcano, kuberay: the data root's folder on every node, in place of a claim.",
    volcano="kuberay: have Volcano start all pods together or none.",
    queue="Slurm's partition, or Volcano's queue (default: default). For kuberay it implies --volcano.",
    mount_driver="volcano, kuberay: mount the driver's files, for nodes without the Ascend runtime.",
)
def export(
    recipe: str,
    overrides: Overrides,
    options: RunOptions,
    to: str | None = None,
    out: str | None = None,
    job: str | None = None,
    arch: str | None = None,
    secret: tuple[str, ...] = (),
    force: bool = False,
    with_cairn: bool = False,
    resource: str | None = None,
    claim: str | None = None,
    host_path: str | None = None,
    volcano: bool = False,
    queue: str | None = None,
    mount_driver: bool = False,
    data_path: str | None = None,
) -> Result:
    """Write a recipe's run as a Volcano Job, a Slurm script, a KubeRay RayJob or a stand-alone script."""
    from dataclasses import replace

    from cairn.cli.loading import load_for
    from cairn.export import Allocation, Cluster, batch_script, portable_plan, ray_job, shell_script, volcano_job
    from cairn.export.cairn_run import with_stack_image
    from cairn.export.installation import provide_cairn
    from cairn.paths import data_root
    from cairn.plan import resolve
    from cairn.recipe import stack_for

    given = {"resource": resource, "queue": queue, "claim": claim, "host_path": host_path, "volcano": volcano}
    _refuse_other_flags(to, {**given, "mount_driver": mount_driver, "with_cairn": with_cairn, **options.given()})
    if to == "slurm":  # its image is a file, and no part of the plan
        allocation, options = Allocation(resource, queue, options.image), replace(options, image=None)
    else:
        cluster = Cluster(resource, claim, host_path, "default" if volcano and queue is None else queue, mount_driver)
    loaded = load_for(recipe, overrides, data_root(data_path))
    run = resolve(loaded, data_root(data_path), replace(options, force=force), stack_for(loaded, arch))
    findings = list(run.check_report.findings)
    if has_errors(findings) and not force:
        return Result(findings=findings, findings_on_stderr=True)
    plan = portable_plan(run, job, secret, ray_starts_outside=to == "kuberay")
    if to == "sh":
        text, notes = shell_script(plan), list[Finding]()
    elif to == "kuberay":
        text, notes = ray_job(plan, cluster)
    elif to == "volcano":
        text, notes = volcano_job(plan := with_stack_image(plan), cluster)
    else:
        text, notes = batch_script(plan, allocation)
    image = allocation.image if to == "slurm" else plan.image
    if with_cairn or (image and to in _WITH_CAIRN):
        notes += provide_cairn(run, install=with_cairn)
    if out not in (None, "-"):
        _save(str(out), text, run.recipe, executable=to == "sh")
    data = {"to": to, "job": plan.name, "image": image, "mock": options.mock, "out": out, "text": text}
    show = (lambda: _print(text)) if out in (None, "-") else None
    return Result(
        data, show, [*findings, *(run.mock.findings if run.mock else ()), *notes], exit_code=0, findings_on_stderr=True
    )
