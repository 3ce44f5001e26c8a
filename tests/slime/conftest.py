import json

import pytest

from cairn.plan import Site, make_plan
from cairn.recipe import Overrides, load_recipe
from cairn.trainers.stacks import stack_for


@pytest.fixture
def root(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def recipe_with(tmp_path):
    """A shipped recipe with --set words, other overrides, or more lines in a file that extends it."""

    def load(name, *settings, lines="", **overrides):
        if lines:
            (tmp_path / "mine.yaml").write_text(f"version: 1\nextends: {name}\n{lines}\n")
            name = tmp_path / "mine.yaml"
        return load_recipe(name, Overrides(set=settings, **overrides))

    return load


@pytest.fixture
def plan_of(root):
    from cairn.host import nominal_nodes

    return lambda recipe: make_plan(recipe, stack_for(recipe), Site(root, nominal_nodes(recipe), image="image"))


@pytest.fixture
def put_model(root):
    def put(name, config):
        (root / "weights" / name).mkdir(parents=True)
        (root / "weights" / name / "config.json").write_text(json.dumps(config))

    return put
