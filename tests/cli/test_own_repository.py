import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from cairn.cli.junit import write_junit
from cairn.findings import error

DOCS = Path(__file__).parents[2] / "docs"


def test_a_new_recipe_checks_and_finds_its_schema(cairn):
    assert cairn("new", "my recipes/实验", "--extends", "opd_qwen2_5_0_5b").returncode == 0
    assert cairn("new", "child.yaml", "--extends", "my recipes/实验.yaml").returncode == 0
    written = cairn.folder / "my recipes/实验.yaml"
    schema = written.parent / re.search(r"\$schema=(\S+)", written.read_text())[1]
    assert (schema.parent / json.loads(schema.read_text())["properties"]["expect"]["$ref"]).is_file()
    assert "extends: opd_qwen2_5_0_5b\n" in written.read_text()
    checked = cairn("check", ".", "--json")
    assert (checked.returncode, len(checked.json["recipes"])) == (0, 2)


def test_new_overwrites_nothing(cairn):
    (cairn.folder / "mine.yaml").write_text("precious")
    assert cairn("new", "mine").returncode == 2
    assert (cairn.folder / "mine.yaml").read_text() == "precious"


def test_junit_names_the_cause_of_a_run_that_never_started(cairn):
    assert cairn("run", "dapo_qwen3_8b", "--mock", "--devices", "3", "--junit", "out/a.xml").returncode == 1
    suite = ElementTree.parse(cairn.folder / "out/a.xml").find("testsuite")
    assert (suite.get("name"), suite.get("tests"), suite.get("failures")) == ("dapo_qwen3_8b (mock)", "1", "1")
    assert "3" in suite.find("testcase/failure").get("message")


def test_junit_keeps_text_as_text(tmp_path):
    criteria = [{"code": code, "passed": code == "good", "detail": "<a>\x1b", "fix": ""} for code in ("good", "bad")]
    run = {"status": "failed", "mock": True, "criteria": criteria}
    write_junit(tmp_path / "a.xml", "<b>", run, [error("x", "]]> &")])
    cases = ElementTree.parse(tmp_path / "a.xml").findall("testsuite/testcase")
    assert [[failure.get("message") for failure in case.findall("failure")] for case in cases] == [
        ["]]> &"],
        [],
        ["<a>\ufffd"],
    ]


def test_no_flag_forces_a_secret_into_a_record(cairn):
    result = cairn("run", "dapo_qwen3_8b", "--mock", "--force", "--env", "WANDB_API_KEY=0123456789abcdef")
    assert result.returncode == 1
    assert "0123456789abcdef" not in result.output
    assert not cairn.data.exists()


def test_the_api_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, level in (("npu.log", 0.2), ("gpu.log", 0.6)):
        Path(name).write_text("".join(f"step:{n} - critic/score/mean:{level + n % 3 / 100}\n" for n in range(1, 60)))
    names = {}
    exec(re.search(r"```python\n(.*?)```", (DOCS / "api.md").read_text(), re.DOTALL)[1], names)
    assert names["rewards"][1] == pytest.approx(0.21)
    assert capsys.readouterr().out.endswith("diverged\n")
