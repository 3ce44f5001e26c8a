import pytest

from . import servers, world


@pytest.fixture(scope="session")
def index():
    with servers.Index() as server:
        world.fill_index(server)
        yield server


@pytest.fixture(scope="session")
def git(tmp_path_factory):
    with servers.git_server(tmp_path_factory.mktemp("git")) as server:
        server.commits = world.fill_git(server)
        yield server


@pytest.fixture
def tiny(cairn, index, git):
    return world.World(cairn, index, git, world.tiny_matrix(git.commits, "registry.invalid/cann:{cann}-{chip}"))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CAIRN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
