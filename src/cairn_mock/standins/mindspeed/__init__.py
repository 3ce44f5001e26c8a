"""Stand-in for MindSpeed, which adapts the real megatron-core to a device without CUDA or Transformer Engine."""

from cairn_mock import guard

guard.host_folder()
