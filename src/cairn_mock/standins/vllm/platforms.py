"""The platform that vllm-ascend would register."""

from types import SimpleNamespace

current_platform = SimpleNamespace(device_type="npu")
