"""The stack that a recipe runs on."""

from __future__ import annotations

from dataclasses import replace

from cairn.findings import CairnError
from cairn.recipe import Recipe
from cairn.stack import Stack, resolve_stack


def stack_for(recipe: Recipe) -> Stack:
    """A GPU run takes the A2 row, for its trainer's release."""
    try:
        return resolve_stack(recipe.trainer, recipe.cann, "a2" if recipe.chip == "cuda" else recipe.chip)
    except CairnError as fault:
        where = recipe.where("stack.cann")
        raise type(fault)(*(replace(finding, where=finding.where or where) for finding in fault.findings)) from None
