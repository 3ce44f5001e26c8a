import os
from importlib.util import find_spec

# Importing them would ask for a device.
for name in () if os.environ.get("CAIRN_STAND_IN") else ("sglang", "sgl_kernel_npu", "torch_memory_saver"):
    assert find_spec(name), f"{name} is missing"
