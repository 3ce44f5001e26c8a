from importlib import metadata

import vllm
import vllm_ascend

installed = {dist.name.lower() for dist in metadata.distributions()}
assert not {"triton", "triton-ascend"} <= installed, "triton has overwritten triton-ascend"
assert metadata.version("vllm").endswith("empty"), "vLLM was built with a backend"
assert "ascend" in metadata.entry_points(group="vllm.platform_plugins").names, "vLLM cannot find the plug-in"
print("vLLM", vllm.__version__, vllm_ascend.register())
