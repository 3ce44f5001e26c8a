"""The compatibility matrix: which versions of CANN, torch, the engine and a trainer belong together."""

from cairn.stack.choose import ARCH_BY_ALIAS, all_stacks, host_arch, resolve_stack
from cairn.stack.model import Component, Defect, Stack

__all__ = ["ARCH_BY_ALIAS", "Component", "Defect", "Stack", "all_stacks", "host_arch", "resolve_stack"]
