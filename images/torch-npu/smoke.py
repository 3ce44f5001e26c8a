import os
from importlib import import_module
from importlib.util import find_spec

import torch

assert (torch.ones(2) @ torch.ones(2)).item() == 2
assert find_spec("torch_npu"), "torch_npu is missing"
if not os.environ.get("CAIRN_STAND_IN"):  # It links to CANN's libraries, so this also shows that the two fit.
    import_module("torch_npu")
