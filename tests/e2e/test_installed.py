"""Cairn as users install it, away from the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from fixtures.pages import ROOT, assert_shown, blocks, save_files, transcript, type_in
from uv import find_uv_bin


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


@pytest.mark.trainer
def test_the_wheel_runs_a_mock_in_an_odd_path(tmp_path):
    uv("build", "--out-dir", tmp_path, ROOT)  # by way of the source distribution
    folder = tmp_path / "我的 folder"
    cairn = install(folder, next(tmp_path.glob("*.whl")))
    result = cairn("run", "dapo_qwen3_8b", "--mock", "--quiet", "--json", "--junit", "junit.xml")
    assert json.loads(result.stdout)["status"] == "passed", result.stderr[-3000:]
    assert 'failures="0"' in (folder / "empty/junit.xml").read_text()
    lacking = cairn("report", "last")
    assert (lacking.returncode, "pip install 'ascend-cairn[report]'" in lacking.stderr) == (3, True)


@pytest.mark.trainer
@pytest.mark.full
@pytest.mark.parametrize("source", [pytest.param("wheel", marks=pytest.mark.docker), "git"])
def test_the_tutorial_passes(source, tmp_path):
    """The wheel trains in Docker, and the git URL on a machine without it."""
    page, folder = "docs/tutorial.md", tmp_path / "我的 folder"
    folder.mkdir()
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
        env["SOURCE"] = next(tmp_path.glob("*.whl")).as_uri()
    else:
        env |= {"SOURCE": f"git+file://localhost{ROOT}", "DOCKER_HOST": f"unix://{tmp_path}/absent"}
    installing = blocks(page, "sh")[0].replace("$HOME", str(folder))
    assert_shown(type_in(f"set -e\n{installing}export -p > ../exported", folder, env), "")

    save_files(page, folder / "sums")
    for command, shown in transcript(page):
        assert_shown(type_in(f". ../exported\n{command}", folder / "sums", {}), shown, same_numbers=False)
    assert "reproduced" in (folder / "sums/report.html").read_text().lower()
    assert str(folder) in type_in(". ../exported; command -v cairn", folder / "sums", {}).stdout


@pytest.mark.full
def test_the_documented_pre_commit_hook_refuses_a_typo_and_takes_its_cure(tmp_path, cairn):
    (config,) = blocks("docs/your-repository.md", "yaml")
    commit = sh("git", "-C", ROOT, "rev-parse", "HEAD").stdout.strip()
    (tmp_path / ".pre-commit-config.yaml").write_text(config.replace("URL", str(ROOT)).replace("COMMIT", commit))
    sh("git", "init", tmp_path)
    cairn("new", "recipes/mine.yaml")
    started = (recipe := tmp_path / "recipes/mine.yaml").read_text()

    def hook(setting):
        recipe.write_text(f"{started}  {setting}\n")
        sh("git", "add", "recipes", ".pre-commit-config.yaml", cwd=tmp_path)
        env = {**os.environ, "PRE_COMMIT_HOME": str(tmp_path / "hooks"), "DATA_PATH": str(cairn.data)}
        return sh(find_uv_bin(), "--native-tls", "tool", "run", "pre-commit", "run", check=False, cwd=tmp_path, env=env)

    refused = hook("trainer.total_epoch: 2")
    assert (refused.returncode, "Did you mean trainer.total_epochs?" in refused.stdout) == (1, True), refused.stdout
    assert "Passed" in hook("trainer.total_epochs: 2").stdout
