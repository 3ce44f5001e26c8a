import os
import subprocess
import sys
from pathlib import Path

import pytest

from cairn.findings import MachineError
from cairn.images.context import closed_packages
from cairn.images.environment import find_python, package_pins
from cairn.images.layers import plan_build
from cairn.stack import host_arch, resolve_stack

from . import world

ENSURE = """
import pathlib, cairn.images, cairn.places, cairn.stack
cairn.places.MOCK_PACKAGE = pathlib.Path("device").absolute()
print(cairn.images.ensure_environment(cairn.stack.resolve_stack("verl", "8.x")))
"""


def output(*command):
    return subprocess.check_output(command, text=True).strip()


def test_two_processes_get_one_environment_and_a_new_device_leaves_the_old_one_alone(tiny):
    def start():
        options = {"cwd": tiny.folder, "env": os.environ | tiny.env, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", ENSURE], **options)

    tiny.row["python"] = tiny.matrix["mock"]["python"] = "{}.{}".format(*sys.version_info)
    tiny.lock(arch=host_arch())
    (tiny.folder / "device").mkdir()
    (tiny.folder / "device/__main__.py").write_text("import ray; print('old')")
    (old,) = {process.communicate()[0].strip() for process in [start(), start()]}
    assert output(Path(old).with_name("ray")) == str(Path(old).parent.parent)
    assert list(Path(old).parents[2].glob("mock-libraries-*/lib/*/site-packages/ray/__pycache__/job_submission.*"))

    asked = len(tiny.index.requests)
    (tiny.folder / "device/__main__.py").write_text("import ray; print('new')")
    new = start().communicate()[0].strip()
    assert [output(python, "-m", "cairn_mock") for python in (old, new)] == ["old", "new"]
    assert len(tiny.index.requests) == asked


def test_a_python_that_cannot_be_had_is_named_with_the_cure(cache, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("UV_OFFLINE", "1")
    with pytest.raises(MachineError, match=r"needs Python 3\.99") as raised:
        find_python("3.99")
    assert "--runtime docker" in raised.value.findings[0].fix


@pytest.mark.parametrize("reachable", [True, False])
def test_the_mock_takes_a_cpu_torch_where_one_can_be_reached(index, cache, tmp_path, monkeypatch, reachable):
    stack = resolve_stack("verl", "8.x", arch="x86_64")
    world.publish(index, "torch", "2.9.0+cpu", on="pytorch")
    mirror = f"{index.url}/{'pytorch' if reachable else 'absent'}"
    monkeypatch.setenv("CAIRN_MIRRORS", f"{stack.matrix['indexes']['pytorch-cpu']}={mirror}")
    monkeypatch.chdir(tmp_path)
    plan = plan_build(stack, mock=True)
    *libraries, torch = closed_packages(plan.layers[1], package_pins(plan))
    assert (torch.version, bool(libraries)) == (("2.9.0+cpu", False) if reachable else ("2.9.0", True))
    assert torch.sha256 and (torch.sha256 in (tmp_path / "cairn.lock").read_text()) == reachable
