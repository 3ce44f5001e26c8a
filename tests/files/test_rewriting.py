"""Rewriting keeps a file's mode, owner and links, and a full disk loses nothing."""

import os
import resource
import stat

import pytest

RECIPE = "version: 1\nextends: dapo_qwen3_8b\n"
REFERENCE = ["reference", "gpu.csv", "--recipe", "my.yaml"]


@pytest.fixture
def recipe(cairn):
    (cairn.folder / "gpu.csv").write_text("step,reward\n" + "".join(f"{n},{n / 50}\n" for n in range(1, 41)))
    (path := cairn.folder / "my.yaml").write_text(RECIPE)
    return path


def no_room():
    """A write past 100 bytes fails, as on a full disk."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


@pytest.mark.parametrize("linked", [False, True])
def test_a_recipe_keeps_its_mode_owner_and_links(cairn, recipe, linked):
    owner = (1234, 1235) if os.geteuid() == 0 else (os.geteuid(), [os.getegid(), *os.getgroups()][-1])
    os.chown(recipe, *owner)
    recipe.chmod(0o640)
    if linked:
        os.link(recipe, cairn.folder / "hard.yaml")
    assert cairn(*REFERENCE).returncode == 0
    now = recipe.stat()
    assert (stat.S_IMODE(now.st_mode), (now.st_uid, now.st_gid), now.st_nlink) == (0o640, owner, 1 + linked)
    assert recipe.read_text().startswith(f"{RECIPE}expect:")


@pytest.mark.parametrize("linked", [False, True])
def test_a_failed_write_keeps_the_old_file_and_names_it(cairn, recipe, linked):
    if linked:
        os.link(recipe, cairn.folder / "hard.yaml")
    before = sorted(cairn.folder.iterdir())
    result = cairn(*REFERENCE, "--json", preexec_fn=no_room, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert (result.returncode, result.json["findings"][0]["where"]) == (3, str(recipe))
    assert (recipe.read_text(), sorted(cairn.folder.iterdir())) == (RECIPE, before)


def test_new_names_the_file_that_it_could_not_write_and_leaves_no_part(cairn):
    result = cairn("new", "my.yaml", "--json", preexec_fn=no_room, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert result.json["findings"][0]["where"].startswith(str(cairn.folder))
    assert [path for path in cairn.folder.rglob("*") if path.is_file()] == []
