"""Cairn as users install it, away from the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.trainer


def sh(*words, check=True, **options):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert not (check and result.returncode), result.stdout[-3000:] + result.stderr[-3000:]
    return result


def uv(*words):
    return sh(find_uv_bin(), "--native-tls", *words)


def install(folder, what):
    uv("venv", "--python", sys.executable, folder / "env")
    uv("pip", "install", "--python", folder / "env", "--constraint", ROOT / "requirements/core.txt", what)
    (folder / "empty").mkdir()
    env = {**os.environ, "DATA_PATH": str(folder / "data")}
    return lambda *words: sh(folder / "env/bin/cairn", *words, check=False, cwd=folder / "empty", env=env)


def test_the_wheel_runs_a_mock_in_an_odd_path(tmp_path):
    uv("build", "--out-dir", tmp_path, ROOT)  # by way of the source distribution
    folder = tmp_path / "我的 folder"
    cairn = install(folder, next(tmp_path.glob("*.whl")))
    result = cairn("run", "dapo_qwen3_8b", "--mock", "--quiet", "--json", "--junit", "junit.xml")
    assert json.loads(result.stdout)["status"] == "passed", result.stderr[-3000:]
    assert 'failures="0"' in (folder / "empty/junit.xml").read_text()
    lacking = cairn("report", "last")
    assert (lacking.returncode, "pip install 'ascend-cairn[report]'" in lacking.stderr) == (3, True)


@pytest.mark.full
def test_a_git_url_runs_a_local_mock_in_an_odd_path(tmp_path):
    cairn = install(tmp_path / "我的 folder", f"ascend-cairn @ git+file://{ROOT}")
    result = cairn("run", "dapo_qwen3_8b", "--mock", "--runtime", "local", "--quiet", "--json")
    assert json.loads(result.stdout)["status"] == "passed", result.stderr[-3000:]
