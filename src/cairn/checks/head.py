"""A recipe's head against the catalogue, the hardware and its reward file."""

from __future__ import annotations

import ast
import os
import sys
import warnings

from cairn.checks.inspection import Inspection
from cairn.files import read_bytes
from cairn.findings import InputError, did_you_mean
from cairn.places import display_path
from cairn.recipe import catalogue

_LARGEST_NODE = 16
# What verl's reward managers pass, all by name.
_REWARD_ARGUMENTS = ("data_source", "solution_str", "ground_truth", "extra_info")


def check_head(inspection: Inspection) -> None:
    recipe = inspection.recipe
    if recipe.chip != "cuda" and recipe.devices > _LARGEST_NODE:
        message = (
            f"hardware.devices is {recipe.devices}, but it counts one node's, and a node has at most {_LARGEST_NODE}."
        )
        inspection.warning("node-size", message, recipe.where("hardware.devices"), "Raise hardware.nodes instead.")
    wanted = "verl" if recipe.trainer == "verl" else "slime"
    for split, names in recipe.data.items():
        for name in names:
            if "/" in name and not (inspection.root and os.path.exists(inspection.root / name)):  # noqa: PTH110 - never raises
                message = (
                    f"{name} is not in the catalogue and not under the data root. Skipped: its columns, scorers and "
                    "prompt lengths, and its rows against the batch."
                )
                fix = "Put the file there, or name the root with --data-path."
                inspection.warning("missing-data", message, recipe.where(f"data.{split}"), fix)
        for dataset in filter(None, map(catalogue.datasets().get, names)):
            if dataset.format != wanted:
                fitting = ", ".join(name for name, other in catalogue.datasets().items() if other.format == wanted)
                message = f"{dataset.name} has {dataset.format}'s columns, which {recipe.trainer} cannot read."
                inspection.error("data-format", message, recipe.where(f"data.{split}"), f"Use one of {fitting}.")
    _check_reward_file(inspection)


def _parse_reward_file(inspection: Inspection, source: bytes, name: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as fault:
        # The image's Python may know syntax that this one does not.
        sure = sys.version_info[:2] >= tuple(map(int, inspection.stack.python.split(".")[:2]))
        message = f"The reward file is not valid Python: {getattr(fault, 'msg', fault)}."
        where = f"{name}:{getattr(fault, 'lineno', None) or 1}"
        inspection.report("error" if sure else "warning", "reward-function", message, where, "Correct that line.")
        return None


def _check_reward_file(inspection: Inspection) -> None:
    if not (reward := inspection.recipe.reward):
        return
    name = display_path(reward.file)
    try:
        tree = _parse_reward_file(inspection, read_bytes(reward.file), name)
    except InputError as fault:
        inspection.findings += fault.findings
        return
    if tree is None:
        return
    nodes = list(ast.walk(tree))
    bound = {getattr(node, field, None) for node in nodes for field in ("id", "name", "asname")}
    functions = {node.name: node for node in tree.body if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))}
    if bound.isdisjoint((reward.function, "*", "__getattr__", "globals")):
        fix = did_you_mean(reward.function, functions) or "Define it, or name another with reward.function."
        where = inspection.recipe.origins.get("reward.function") or inspection.recipe.where("reward.file")
        inspection.error("reward-function", f"{name} defines no {reward.function}.", where, fix)
    function = functions.get(reward.function)
    own_manager = any("reward_manager.module" in key for key in inspection.recipe.settings)
    if function and inspection.recipe.trainer == "verl" and not (function.decorator_list or own_manager):
        taken = {argument.arg for argument in (*function.args.args, *function.args.kwonlyargs)}
        if not function.args.kwarg and (missing := [word for word in _REWARD_ARGUMENTS if word not in taken]):
            message = f"verl passes {', '.join(missing)} by name, which {function.name} does not take."
            fix = f"Write def {function.name}({', '.join(_REWARD_ARGUMENTS)}=None, **kwargs)."
            inspection.error("reward-function", message, f"{name}:{function.lineno}", fix)
