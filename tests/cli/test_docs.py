"""The manual against the product."""

import re
import shlex

import pytest
from fixtures.pages import ROOT

from cairn.cli.program import collect
from cairn.recipe import shipped_recipes

DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("README*.md"), ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *DOCS.rglob("*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_flag_exists(page):
    tasks = collect().tasks
    for name, rest in re.findall(r"(?:^|`|^\$ )cairn ([a-z]+)([^`\n#|]*)", page.read_text(), re.MULTILINE):
        assert name in tasks
        for flag in re.findall(r" (--[a-z-]+)", rest):
            assert flag in ("--help", *(option.flag for option in tasks[name].options)), f"cairn {name} {flag}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if DOCS in page.parents:
            assert DOCS in linked.resolve().parents, f"{target} is not on the site: write it as code"
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_nav_and_the_home_page_lead_to_every_page():
    pages = sorted(page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md"))
    assert sorted(re.findall(r"\S+\.md$", (ROOT / "mkdocs.yml").read_text(), re.MULTILINE)) == pages
    home = (DOCS / "index.md").read_text()
    assert [page for page in pages if f"]({page})" not in home] == ["index.md"]


def test_every_shipped_recipe_is_described():
    page = (DOCS / "shipped-recipes.md").read_text()
    assert [name for name in shipped_recipes() if f"`{name}`" not in page] == []


@pytest.mark.parametrize("name", ["check.md", "fit.md"])
def test_the_output_in_a_guide_is_real(cairn, name):
    [block] = blocks(DOCS / name, "console")
    typed, *shown = block.splitlines()
    printed = cairn(*shlex.split(typed)[2:]).stdout.splitlines()
    assert printed[: len(shown)] == shown


def test_the_example_recipe_checks(cairn):
    (cairn.folder / "my_run.yaml").write_text(blocks(DOCS / "recipes.md", "yaml")[0])
    (cairn.folder / "reward.py").write_text("def compute_score(**sample):\n    return 1.0\n")
    assert cairn("check", "my_run.yaml", "--json").json["findings"] == []


def test_the_commands_for_a_new_repository_run(cairn):
    [block] = [block for block in blocks(DOCS / "your-repository.md", "sh") if "cairn new" in block]
    assert [cairn(*shlex.split(line)[1:]).returncode for line in block.splitlines()] == [0, 0, 0]
