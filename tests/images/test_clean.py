"""No engine answers here: the tests share theirs, and test_build.py covers images."""

import subprocess
import sys

import pytest

from cairn.images import image_tag
from cairn.stack import resolve_stack

KEPT_FOR_GOOD = ["data/weights/a/model.bin", "data/runs/r/run.json", "data/gsm8k/train.parquet", "data/cache/hub/x"]
CURRENT = ["cache/downloads/abc", "cache/conda/pkgs/x", "data/cache/mock/model/x"]


@pytest.fixture
def machine(cairn):
    def write(name, text="x"):
        (cairn.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (cairn.folder / name).write_text(text)

    def environment(name, tag, parent=None):
        write(f"cache/environments/mock-{name}/ready", tag)
        if parent:
            link = f"import site; site.addsitedir('{cairn.folder}/cache/environments/mock-{parent}/lib')"
            write(f"cache/environments/mock-{name}/lib/python3/site-packages/parent.pth", link)

    for name in (*KEPT_FOR_GOOD, *CURRENT, "cache/scratch/left/x"):
        write(name)
    environment("current", image_tag(resolve_stack("verl", "8.x"), mock=True))
    environment("old", "cairn-mock-device:old")
    environment("below", "cairn-mock-torch:old")
    environment("running", "cairn-mock-device:old", parent="below")
    python = cairn.folder / "cache/environments/mock-running/bin/python"
    with subprocess.Popen([python, "-c", "input()"], executable=sys.executable, stdin=subprocess.PIPE) as process:
        yield cairn
        process.terminate()


def clean(machine, *flags):
    env = {"CAIRN_CACHE": str(machine.folder / "cache"), "DOCKER_HOST": f"unix://{machine.folder}/absent.sock"}
    result = machine("clean", *flags, "--json", env=env)
    assert result.returncode == 0, result.output
    environments = sorted(path.name[5:] for path in machine.folder.glob("cache/environments/*"))
    return result.json, environments, [name for name in (*KEPT_FOR_GOOD, *CURRENT) if (machine.folder / name).exists()]


def test_clean_lists_first_then_removes_only_what_is_outdated_and_idle(machine):
    listed, environments, _ = clean(machine)
    assert [item["name"].rpartition("/")[2] for item in listed["items"]] == ["mock-old", "scratch"]
    assert (listed["freed_bytes"], len(environments)) == (0, 4)
    done, environments, files = clean(machine, "--yes")
    assert done["freed_bytes"] == sum(item["bytes"] for item in listed["items"]) > 0
    assert (environments, files) == (["below", "current", "running"], KEPT_FOR_GOOD + CURRENT)


def test_all_spares_weights_data_runs_and_what_is_running(machine):
    assert clean(machine, "--all", "--yes")[1:] == (["below", "running"], KEPT_FOR_GOOD)
