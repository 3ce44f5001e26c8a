"""Stand-in for vLLM: the modules that verl imports, around `cairn_mock.engine`. Any other import fails as usual."""

from cairn_mock import guard

guard.host_folder()

import torch  # noqa: E402, F401  (loads the mock device first, as the real vLLM loads the real one)

from cairn_mock import spec  # noqa: E402
from cairn_mock.engine.sampling import SamplingParams  # noqa: E402

__all__ = ["LLM", "SamplingParams"]
__version__ = spec.current().versions["vllm"]


class LLM:
    """The offline engine, which verl imports and does not use."""
