import pytest

from cairn.findings import InputError
from cairn.report import load_sources
from cairn.report.listing import overview, select
from cairn.report.sources import step_range
from cairn.runs.log_metrics import run_metrics
from cairn.verdict.compare import compare
from cairn.verdict.source import Source

LOG = "step:1 - critic/score/mean:0.25 - actor/grad_norm:nan\nstep:2 - critic/score/mean:0.5 - timing_s/gen:3\n"


def test_metrics_as_a_table_json_and_csv(cairn):
    table = cairn("metrics", "-", stdin=LOG)
    assert [line.split() for line in table.stdout.splitlines()[:3]] == [
        ["step", "reward", "grad_norm"],
        ["1", "0.25", "nan"],
        ["2", "0.5", "-"],
    ]
    document = cairn("metrics", "-", "--json", stdin=LOG).json
    assert document["steps"][0] == {"step": 1, "metrics": {"critic/score/mean": 0.25, "actor/grad_norm": None}}
    assert [finding["code"] for finding in document["findings"]] == ["health-not-finite"]
    csv = cairn("metrics", "-", "--csv", "--metric", "reward", "--metric", "timing_s/*", stdin=LOG)
    assert (csv.returncode, csv.stdout) == (0, "step,critic/score/mean,timing_s/gen\n1,0.25,\n2,0.5,3.0\n")


def test_a_long_table_shows_both_ends():
    _, rows, note = overview({step: {"critic/score/mean": 0.5} for step in range(5000)}, everything=False)
    assert (rows[0][0], rows[500], rows[-1][0], len(rows)) == ("0", ["..."], "4999", 1001)
    assert "--csv" in note


def test_an_output_never_replaces_its_input(cairn):
    (cairn.folder / "a.log").write_text(LOG)
    assert cairn("metrics", "a.log", "--out", "./a.log").returncode == 2
    assert (cairn.folder / "a.log").read_text() == LOG


def test_wrong_calls_are_named(tmp_path):
    (tmp_path / "empty.log").write_text("Traceback\n")
    source = Source("x", {1: {"critic/score/mean": 1.0}})
    for call, cause in [
        (lambda: load_sources([str(tmp_path / "empty.log")], tmp_path), "No metrics"),
        (lambda: load_sources([str(tmp_path / "absent.log")], tmp_path), "Cannot read"),
        (lambda: load_sources(["last"], tmp_path), "no run last"),
        (lambda: load_sources(["-", "-"], tmp_path), "only once"),
        (lambda: step_range("9:1"), "no range"),
        (lambda: select(source, ["rewrd"]), "has no rewrd"),
        (lambda: compare(source, [source], margin=4), "no fraction"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def test_compare_exits_0_only_for_reproduced(cairn, write_log):
    reference = write_log("gpu.jsonl")
    for run, verdict, code in [
        (write_log("same.jsonl", scale=1.01), "reproduced", 0),
        (write_log("short.jsonl", steps=25), "inconclusive", 1),
    ]:
        result = cairn("compare", run, reference, "--json")
        assert (result.json["verdict"], result.returncode) == (verdict, code)
    apart = cairn("compare", write_log("low.jsonl", scale=0.9), reference)
    assert apart.returncode == 1
    assert apart.stdout.startswith("diverged: critic/score/mean: From step 1 ")
    assert "10.0% relative, above verl's bar of 4%" in apart.stdout
    assert "first four steps: 1.000" in apart.stdout


def test_tables_as_references(tmp_path):
    (tmp_path / "board.csv").write_text("Wall time,Step,Value\n1,1,0.5\n1,9,0.5\n")
    (tmp_path / "wandb.csv").write_text("Step,a - critic/score/mean,b - critic/score/mean\n1,0.5,0.6\n")
    names = [str(tmp_path / name) for name in ("board.csv", "wandb.csv")]
    sources = load_sources(names, tmp_path, step_range("5"))
    assert [source.metrics for source in sources] == [
        {1: {"reward": 0.5}},
        {1: {"critic/score/mean": 0.5}},
        {1: {"critic/score/mean": 0.6}},
    ]
    with pytest.raises(InputError, match="2 runs"):
        load_sources(names[::-1], tmp_path)


def test_a_mock_run_stays_marked_wherever_its_numbers_go(cairn, stored_run):
    run = stored_run()
    assert cairn("metrics", "last", "--out", "m.csv").returncode == 0
    (cairn.folder / "m.json").write_text(cairn("metrics", run.id, "--json").stdout)
    names = [run.folder, run.folder / "metrics.jsonl", cairn.folder / "m.csv", cairn.folder / "m.json"]
    for source in load_sources(list(map(str, names)), cairn.data):
        assert source.mock
        assert source.metrics == run_metrics(run)
