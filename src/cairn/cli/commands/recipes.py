"""`list` and `show`."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from cairn.cli import flags
from cairn.cli.command import Result, command
from cairn.places import data_root
from cairn.terminal import paint, print_table, printable

if TYPE_CHECKING:
    from cairn.plan import Plan
    from cairn.recipe import Overrides


@command("list", example="cairn list")
def list_recipes() -> Result:
    """List the shipped recipes."""
    from cairn.recipe import load_recipe, shipped_recipes

    recipes = [load_recipe(path) for path in shipped_recipes().values()]
    fields = ("name", "description", "trainer", "cann", "chip", "nodes", "devices", "model", "source")
    rows = [(r.name, r.trainer, r.cann, f"{r.nodes}x{r.devices} {r.chip.upper()}", r.description) for r in recipes]
    return Result(
        {"recipes": [{name: getattr(recipe, name) for name in fields} for recipe in recipes]},
        lambda: print_table(["Recipe", "Trainer", "CANN", "Devices", "What"], rows),
    )


def _print_plan(plan: Plan) -> None:
    def section(title: str, entries: Sequence[tuple[str, str]]) -> None:
        if entries:
            print(f"\n{paint(title, 'bold')}")
        width = min(80, max((len(text) for text, _ in entries), default=0))
        for text, note in entries:
            print(f"  {printable(text):<{width}}  {paint(printable(note), 'dim')}" if note else f"  {printable(text)}")

    node = plan.nodes[0]
    print(f"Image: {printable(plan.image) or 'your own (--image)'}\nNodes: {len(plan.nodes)}, network: {plan.network}")
    mounts = [*plan.mounts, *node.mounts]
    section("Mounts", [(m.target, f"{'ro' if m.read_only else 'rw'}  {m.source}") for m in mounts])
    section("Devices", [(" ".join(device.target for device in node.devices), "")] * bool(node.devices))
    env = [(f"{name}={value}", plan.origins.get(name, "")) for name, value in {**plan.env, **node.env}.items()]
    section("Environment", [*env, *((name, "passed by name") for name in plan.secrets)])
    lead = next((index for index, word in enumerate(plan.argv) if word in plan.origins), len(plan.argv))
    words = [(shlex.quote(word), plan.origins.get(word, "")) for word in plan.argv[lead:]]
    section("Command", [(shlex.join([*plan.launcher, *plan.argv[:lead]]), ""), *words])


@command("show", example="cairn show dapo_qwen3_8b --set data.train_batch_size=32", **flags.HELP)
def show(
    recipe: str,
    overrides: Overrides,
    mock: bool = False,
    runtime: str | None = None,
    steps: int | None = None,
    image: str | None = None,
    source: Sequence[str] = (),
    data_path: str | None = None,
) -> Result:
    """Print a recipe's plan, and where each value came from.

    Devices are those of a standard host; `run` picks free ones.
    """
    from cairn.cli.summary import print_changes
    from cairn.host import nominal_nodes
    from cairn.plan import make_plan
    from cairn.recipe import load_recipe
    from cairn.runs.planning import as_it_runs, refuse_contradictions, site_for
    from cairn.runs.record import RunOptions
    from cairn.trainers.base import Shrunk
    from cairn.trainers.stacks import stack_for

    loaded, root = load_recipe(recipe, overrides), data_root(data_path)
    options = RunOptions(mock=mock, runtime=runtime, steps=steps, image=image, sources=flags.parse_sources(source))
    refuse_contradictions(loaded, options)
    stack = stack_for(loaded)
    running = as_it_runs(loaded, stack, root, options, local=runtime == "local")
    plan = make_plan(running, stack, replace(site_for(root, options), nodes=nominal_nodes(loaded)))
    shrunk = running if isinstance(running, Shrunk) else None
    changes = [asdict(change) for change in shrunk.changes] if shrunk else []

    def print_all() -> None:
        print(f"Recipe: {printable(loaded.file)}\nStack: {stack.describe()}")
        _print_plan(plan)
        if changes:
            print()
            print_changes(changes)

    details = {"stack": stack.to_json(), "depth": shrunk and shrunk.depth, "changes": changes}
    return Result({**plan.to_json(), **details}, print_all, shrunk.findings if shrunk else ())
