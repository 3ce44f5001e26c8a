"""From a recipe and its stack to everything that a runtime needs."""

from cairn.places import DATA_PREFIX
from cairn.plan.making import make_plan, shrink_recipe
from cairn.plan.model import Device, Mount, Node, Plan
from cairn.plan.site import Site

__all__ = ["DATA_PREFIX", "Device", "Mount", "Node", "Plan", "Site", "make_plan", "shrink_recipe"]
