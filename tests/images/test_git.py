import subprocess

import pytest

from cairn.findings import CairnError, MachineError
from cairn.images import git as sources

from .servers import free_port
from .world import HOST


@pytest.fixture(autouse=True)
def mirror(git, cache, monkeypatch):
    monkeypatch.setenv("CAIRN_MIRRORS", f"{HOST}={git.url}")


def files(tree):
    return {str(path.relative_to(tree)): path.read_text() for path in tree.rglob("*") if path.is_file()}


@pytest.mark.parametrize("protocol", ["2", "0"])  # Under 0, a server gives out only what a ref names.
def test_the_pinned_commit_is_taken_although_the_branch_has_moved(git, tmp_path, monkeypatch, protocol):
    (tmp_path / "config").write_text(f"[protocol]\nversion = {protocol}\n[core]\nautocrlf = true\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    pinned = git.commit(f"moved{protocol}", {"a.py": "old\n"})
    git.commit(f"moved{protocol}", {"a.py": "new\n", "b.py": ""})
    sources.export(f"{HOST}/moved{protocol}.git", pinned, tmp_path / "tree")
    assert [(path.name, path.read_bytes()) for path in (tmp_path / "tree").iterdir()] == [("a.py", b"old\n")]


@pytest.mark.parametrize("setting", ["[init]\ndefaultObjectFormat = sha256", "[safe]\nbareRepository = explicit"])
def test_the_cache_works_under_stricter_settings(git, tmp_path, monkeypatch, setting):
    (tmp_path / "config").write_text(setting)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("CAIRN_CACHE", str(tmp_path / "cache"))
    sources.export(f"{HOST}/vllm-ascend.git", git.commits["vllm-ascend"], tmp_path / "tree")
    assert files(tmp_path / "tree")["vllm_ascend/catlass/kernel.py"] == "SUBMODULE = True\n"


def test_submodules_come_along_and_the_second_time_needs_no_server(git, tmp_path, monkeypatch):
    sources.export(f"{HOST}/vllm-ascend.git", git.commits["vllm-ascend"], tmp_path / "first")
    monkeypatch.setenv("CAIRN_MIRRORS", f"{HOST}=off")
    sources.export(f"{HOST}/vllm-ascend.git", git.commits["vllm-ascend"], tmp_path / "second")
    assert files(tmp_path / "second") == files(tmp_path / "first")
    assert files(tmp_path / "second")["vllm_ascend/catlass/kernel.py"] == "SUBMODULE = True\n"


def test_an_annotated_tag_resolves_to_its_commit(git):
    commit = git.commit("tagged", {"a": ""})
    git.git("tagged", "tag", "--annotate", "--message=Release", "v1")
    assert sources.commit_of(f"{HOST}/tagged.git", "v1") == commit
    with pytest.raises(CairnError, match="no tag or branch v2"):
        sources.commit_of(f"{HOST}/tagged.git", "v2")


def test_patches_apply_also_inside_a_checkout_and_a_stale_one_is_named(git, tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    tree, patch = tmp_path / "tree", {"git": f"{HOST}/patches.git", "commit": git.commits["patches"]}
    sources.export(f"{HOST}/mindspeed.git", git.commits["mindspeed"], tree)
    for name in ("stale.patch", "absent.patch"):
        with pytest.raises(CairnError, match=f"{name} at .* does not apply to mindspeed"):
            sources.apply_patch({**patch, "path": name}, "mindspeed", tree)
    sources.apply_patch({**patch, "path": "good.patch"}, "mindspeed", tree)
    assert files(tree)["mindspeed/megatron_adaptor.py"] == "DEVICE = 'npu'\n"


def test_a_missing_commit_differs_from_a_missing_server(git, tmp_path, monkeypatch):
    with pytest.raises(CairnError, match="does not have commit") as raised:
        sources.export(f"{HOST}/catlass.git", "1" * 40, tmp_path / "tree")
    assert raised.value.exit_code == 1
    monkeypatch.setenv("CAIRN_MIRRORS", f"{HOST}=git://127.0.0.1:{free_port()}")
    with pytest.raises(MachineError):
        sources.export(f"{HOST}/catlass.git", "1" * 40, tmp_path / "tree")
