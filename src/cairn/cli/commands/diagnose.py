"""`explain`."""

from __future__ import annotations

from pathlib import Path

from cairn.cli.command import Result, command
from cairn.findings import has_errors


@command(
    "explain",
    example="cairn explain last\ncairn explain node0.log --also node1.log --recipe my.yaml",
    run="A run's folder, its id or 'last'; or a log, which may be gzipped, or - for standard input.",
    also="The log of another node of the same job. Repeatable.",
    recipe="The recipe that the log ran, so that the cure can quote its values.",
)
def explain(run: str, also: tuple[str, ...] = (), recipe: str | None = None, data_path: str | None = None) -> Result:
    """Name the first real cause of a failure, the lines that show it, and the cure. Exits 1 if there is one."""
    from cairn.explain import explain_logs
    from cairn.recipe import load_recipe

    findings = explain_logs([Path(name) for name in (run, *also)], load_recipe(recipe) if recipe else None)
    return Result(findings=findings, show=None if has_errors(findings) else lambda: print("No sign of a failure."))
