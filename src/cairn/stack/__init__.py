"""The compatibility matrix: which versions of CANN, torch, the engine and a trainer belong together."""

from cairn.stack.choose import all_stacks, host_arch, resolve_stack
from cairn.stack.model import Component, Defect, Stack

__all__ = ["Component", "Defect", "Stack", "all_stacks", "host_arch", "resolve_stack"]
