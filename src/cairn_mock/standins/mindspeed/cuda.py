"""Megatron speaks only of CUDA. Like MindSpeed, this points those calls at `torch.npu`."""

from __future__ import annotations

from typing import Any

import torch

from cairn_mock.device import npu, redirect

_FUNCTIONS = """
    current_device device_count set_device synchronize get_rng_state set_rng_state manual_seed
    Stream Event stream current_stream
""".split()  # noqa: SIM905
_tensor_type = torch.Tensor.type


def _type_as_on_device(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    """Megatron's optimizer compares these names as text."""
    if args or kwargs:
        return _tensor_type(tensor, *args, **kwargs)
    return _tensor_type(tensor).replace("torch.", "torch.cuda.")


def install() -> None:
    redirect.DEVICES.add("cuda")
    for name in _FUNCTIONS:
        setattr(torch.cuda, name, getattr(npu, name))
    torch.cuda.random.get_rng_state = npu.get_rng_state
    torch.Tensor.cuda = torch.nn.Module.cuda = redirect.stay
    torch.Tensor.record_stream = lambda tensor, stream: None
    torch.Tensor.type = _type_as_on_device
