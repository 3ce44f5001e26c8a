import os
from importlib.machinery import PathFinder
from importlib.util import find_spec

# Found, not imported: Megatron may be imported only after MindSpeed's adaptor, which asks for a device.
wanted = {"megatron": ["core"], "mbridge": []}
if not os.environ.get("CAIRN_STAND_IN"):
    wanted |= {"megatron": ["core", "training"], "mindspeed": ["megatron_adaptor"]}
for package, parts in wanted.items():
    spec = find_spec(package)
    assert spec, f"{package} is missing"
    for part in parts:
        assert PathFinder.find_spec(part, list(spec.submodule_search_locations or ())), f"{package}.{part} is missing"
