import math
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from cairn.recipe import load_recipe
from cairn.report import load_sources, page, plots
from cairn.report.content import make_report
from cairn.report.markdown import markdown
from cairn.verdict.reference import adopt
from cairn.verdict.source import Source

NAMES = ["<script>document.title='ran'<!-- $x^$ 奖励", "=1+1 | *b* [l](u) <img src=x>"]
HARMLESS_TAGS = {"h2", "h3", "p", "table", "thead", "tbody", "tr", "th", "td", "ul", "li", "blockquote", "strong"}
LINKED = ["https://a.example/x_y", "www.a.example", "@user", "me@a.example", "#12", "`@a|@b\\@c`"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def test_a_report_of_two_mock_runs(cairn, stored_run):
    lr = "actor_rollout_ref.actor.optim.lr"
    good, bad = stored_run(), stored_run(scale=0.5, settings=[f"{lr}=0"])
    result = cairn(
        "report", bad.id, "--also", good.id, "--judge", "--png", "out/a b.png", "--markdown", "out/r.md", "--json"
    )
    assert (result.returncode, result.json["verdict"]) == (0, "diverged"), result.output
    html = (bad.folder / "report.html").read_text()
    assert html.index("<h1>diverged</h1>") < html.index("<table")
    figures = re.findall(r'<figure[^>]*label="(.*?) \(mock data\)">(.*?)</figure>', html, re.DOTALL)
    assert [title.split()[0] for title, _ in figures] == ["Reward", "Throughput", "Time", "Peak"]
    assert all("MOCK DATA" in drawing for _, drawing in figures)
    assert f"recipe.settings.{lr}" in html
    assert all(link.startswith("#") for link in Page(html).links)
    assert Image.open(cairn.folder / "out/a b.png").width > 1000
    summary = (cairn.folder / "out/r.md").read_text()
    assert summary.startswith("## Diverged")
    assert all(part in summary for part in ("Mock data", "![Curves](a%20b.png)", lr))


def test_names_stay_text_in_the_page_and_in_markdown():
    sources = [Source(name, {1: {NAMES[0]: 1.0}, 2: {NAMES[0]: math.nan}}) for name in NAMES]
    report = make_report(sources, metrics=[NAMES[0]])
    html, summary = Page(page.html(report)), Page(MarkdownIt("js-default", {"html": True}).render(markdown(report)))
    assert "svg" in html.tags
    assert not {"script", "img", "a"} & set(html.tags)
    assert set(summary.tags) <= HARMLESS_TAGS
    assert all(name in shown.text for name in NAMES for shown in (html, summary))
    assert "MOCK" not in html.text


@pytest.mark.parametrize("name", LINKED)
def test_markdown_links_nothing_and_mentions_nobody(name):
    report = make_report([Source(f"see {name}", {1: {"reward": 1.0}}), Source("b", {1: {"a/b": 1.0}})])
    html = MarkdownIt("js-default").render(markdown(report))
    assert f"see {name}" in Page(html).text
    assert not re.search(r"://|www\.|@|#\d", re.sub("<code>.*?</code>", "", html))


def test_a_report_tells_of_a_resume_and_what_it_changed(cairn, stored_run):
    (source,) = load_sources([stored_run().id], cairn.data)
    changes = [
        {"key": "recipe.settings.optim.lr", "was": "0.5", "now": "0.25"},
        {"key": "recipe.env.MINE", "was": "(none)", "now": "private-words"},
    ]
    attempts = [{"from_step": step, "findings": [], "argv": []} for step in (0, 10, 20)]
    attempts[2]["differences"] = changes
    report = make_report([replace(source, record={**source.record, "attempts": attempts})])
    assert "resumed from step 20" in report.headline[1]
    assert report.tables()["Resumes"][1] == [
        ["A", "10", "none recorded", "-", "-"],
        ["A", "20", "recipe.settings.optim.lr", "0.5", "0.25"],
        ["A", "20", "recipe.env.MINE", "(none)", "(not shown)"],
    ]


@pytest.mark.parametrize(("reset", "listed"), [(False, []), (True, [("reset_optimizer", ("at step 10", "(none)"))])])
def test_a_resume_is_no_difference_but_a_new_optimizer_is(cairn, stored_run, reset, listed):
    run, other = load_sources([stored_run().id, stored_run().id], cairn.data)
    argv = [*run.record["argv"], "trainer.resume_mode=resume_path", "trainer.resume_from_path=global_step_10"]
    attempts = [{"from_step": 0, "argv": []}, {"from_step": 10, "argv": argv, "reset_optimizer": reset}]
    report = make_report([replace(run, record={**run.record, "argv": argv, "attempts": attempts}), other])
    assert [(each.key, each.values) for each in report.differences] == listed


def test_a_gap_without_noise_has_no_interval(cairn, stored_run):
    report = make_report(load_sources([stored_run().id, stored_run().id], cairn.data))
    assert "The mean gap over 40 steps is 0, within" in report.headline[1]
    assert report.tables()["Comparison"][1][0][5] == "0"


def test_noise_beyond_verls_bar_does_not_contradict_the_verdict(simulation):
    runs = simulation.Runs(np.random.default_rng(3), 0.03)
    report = make_report([runs.run(), runs.run()])
    assert (report.headline[0], report.comparison.upstream["within_bar"]) == ("reproduced", False)
    assert "relative. verl's quick start allows 4% for this measure. It counts" in report.notes()[0]


def test_a_run_with_no_step_still_gets_a_report(cairn, stored_run):
    report = make_report(load_sources([stored_run(steps=0, status="failed").id], cairn.data))
    assert "<h1>failed</h1>" in page.html(report)
    assert plots.png(report).startswith(b"\x89PNG")


def test_one_run_is_drawn_beside_its_recipes_reference(cairn, stored_run):
    (path := cairn.folder / "mine.yaml").write_text("version: 1\nextends: dapo_qwen3_8b\n")
    first = stored_run()
    adopt(load_sources([first.id], cairn.data), str(path), None)
    assert "mock-reference" in load_recipe(path).expect
    report = make_report(load_sources([stored_run(recipe=path).id], cairn.data))
    assert [source.name for source in report.sources][1:] == [first.id]
    assert report.headline == ("passed", "Expectations met: 1 of 1.")


def test_a_phase_that_runs_now_and_then_counts_at_its_share():
    steps = {step: {"timing_s/gen": 2.0, "timing_s/step": 9.0, "timing_s/agent_loop/max": 7.0} for step in range(1, 5)}
    steps[4]["timing_s/testing"] = 4.0
    assert plots.phase_seconds({0: {"val/a": 1.0}, **steps}) == {"gen": 2, "testing": 1}


def test_chromium_draws_the_report_with_no_network(cairn, write_log):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    made = cairn("report", write_log(NAMES[0], scale=0.8), "--also", write_log(NAMES[1]))
    assert made.returncode == 0, made.output
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking", "--no-proxy-server"]
    flags = ["--headless", "--no-sandbox", "--disable-dev-shm-usage", "--enable-logging=stderr", *offline]
    flags += [f"--user-data-dir={cairn.folder / 'profile'}", "--window-size=1400,1000"]
    shot, address = cairn.folder / "shot.png", (cairn.folder / "report.html").as_uri()
    shown, _ = (
        subprocess.run([browser, *flags, action, address], capture_output=True, text=True, timeout=180, check=True)
        for action in ("--dump-dom", f"--screenshot={shot}")
    )
    dom = Page(shown.stdout)
    assert "script" not in dom.tags
    assert dom.tags.count("svg") == 2
    assert all(name in dom.text for name in NAMES)
    assert "CONSOLE" not in shown.stderr  # where the page's policy would report any request
    counts = {colour: count for count, colour in Image.open(shot).convert("RGB").getcolors(1 << 24)}
    for colour in plots.COLOURS[:2]:  # more than a swatch's hundred pixels
        assert counts[tuple(bytes.fromhex(colour[1:]))] > 300
