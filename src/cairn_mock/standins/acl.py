"""Stand-in for AscendCL's Python binding, through which Ray counts a node's NPUs."""

from types import SimpleNamespace

from cairn_mock import device, guard, spec

guard.host_folder()

_SUCCESS = 0

rt = SimpleNamespace(get_device_count=lambda: (spec.current().devices, _SUCCESS))


def get_soc_name() -> str:
    return device.NAME
