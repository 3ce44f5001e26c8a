import gzip
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cairn.findings import InputError
from cairn.metrics import curve, parse_line, quantity, read_metrics, streams
from cairn.metrics.history import last_step
from cairn.metrics.streams import log_blocks

RAY = "\x1b[36m(TaskRunner pid=77)\x1b[0m "
LINE = "step:7 - critic/score/mean:0.5 - training/global_step:7 - timing_s/step:2 - perf/throughput:12.25"
VALUES = {"critic/score/mean": 0.5, "training/global_step": 7, "timing_s/step": 2, "perf/throughput": 12.25}
BAR = "Training Progress: 100%|██████████| 9/9 [01:00<00:00,  6.41s/it]"


@pytest.mark.shared
def test_the_real_log_has_its_known_values(real_log):
    metrics = read_metrics(real_log)
    assert list(metrics) == list(range(435))
    rewards = curve(metrics, "reward")
    assert (rewards[1], rewards[434]) == (0.004, 0.707)
    assert quantity(metrics[434], "validation") == pytest.approx(0.5686, abs=5e-5)
    assert quantity(metrics[0], "validation") == pytest.approx(0.00076, abs=5e-6)
    assert metrics[1]["critic/lr(1e-4)"] == 0.1


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        RAY + "{}",
        "(TaskRunnerV1 pid=77, ip=10.0.0.2) {}",
        "#033[36m(TaskRunner pid=77)#033[0m {}",
        RAY + "{}\x1b[32m [repeated 3x across cluster]\x1b[0m",
        "2026-05-01T12:00:00.123456789Z stdout F " + RAY + "{}",
        "[2026-05-01 12:00:00] INFO {}",
        "trainer  | {}",
        "  60.4 " + RAY + "{}",
        RAY + "{}(TaskRunnerV1 pid=77) " + BAR + BAR,  # as the Ascend log of an RLOO run ends
        "{}" + BAR,
        "{}\r" + BAR,
        BAR + "\r{}",
        BAR + RAY + "{}",
        "\0\0\0{}\0",
        "{}\r",
    ],
)
def test_a_step_line_survives_its_surroundings(read, form):
    line = form.format(LINE)
    assert read(f"starting\n{line}\nModuleNotFoundError: x\nrun.sh: line 4: a=1: command not found\n") == {7: VALUES}
    assert parse_line(line.encode()) == (7, VALUES)


@pytest.mark.parametrize("ending", ["", BAR])
def test_numpy_and_torch_wrappers_and_odd_numbers(ending):
    # The Ascend log of a LoRA run has NumPy 2's forms and no Ray prefix.
    line = "step:3 - actor/a:np.float64(0.5) - actor/b:1e-06 - actor/c:-inf - actor/d:nan - actor/e:np.int64(2)"
    _, values = parse_line((line + ending).encode())
    assert math.isnan(values.pop("actor/d"))
    assert values == {"actor/a": 0.5, "actor/b": 1e-6, "actor/c": -math.inf, "actor/e": 2}


def test_values_that_are_no_numbers_and_names_with_colons():
    line = b"step:3 - actor/t:tensor(1.5, device='npu:0') - actor/on:True - val-core/a:12:b c/acc/mean@1:0.25"
    assert parse_line(line) == (3, {"actor/t": 1.5, "val-core/a:12:b c/acc/mean@1": 0.25})


def test_a_value_that_runs_into_a_percentage_is_dropped():
    assert parse_line("step:1 - actor/a:1 - actor/b:0.5100%|███| 1/1".encode()) == (1, {"actor/a": 1})


@pytest.mark.parametrize(
    "text",
    [
        "Let's solve this equation step by step:",
        "step:1 - add the numbers",
        "step:1 - x:5 - y:7",
        "step:2 - km/h:60",
        "The log said step:7 - critic/score/mean:1.0",
        "[response] step:7 - critic/score/mean:1.0",
        "step:7 - critic/score/mean:1.0 is what it would print",
        "[response] step 7: {'train/loss': 1.0}",
        "step 7: {'apples': 3}",
        '{"step": 7, "thought": "add", "result": 5}',
    ],
)
def test_model_text_is_no_step(read, text):
    assert read(f"{RAY}{LINE}\n{RAY}{text}\n{text}\n") == {7: VALUES}


def test_two_lines_glued_by_a_hole_of_nuls(read):
    assert read("step:1 - actor/a:0.5\0\0\0step:2 - actor/a:0.75\n") == {1: {"actor/a": 0.5}, 2: {"actor/a": 0.75}}


def test_validation_that_old_verl_prints_over_several_lines(read, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 100)
    log = f"""{RAY}"Initial validation metrics: {{'test_score/a': 0.125}}"
{RAY}step:1 - critic/score/mean:0.5
{RAY}("Final validation metrics: {{'val/test_score/a': "
{RAY} "np.float64(0.25), 'val/test_score/b': "
{RAY} '0.75}}')
"""
    assert curve(read(log), "validation") == {0: 0.125, 1: 0.5}
    assert 0 not in read(log.replace("step:1", "step:50"))


def test_slime_spreads_a_step_over_lines(read):
    log = f"""{RAY}[2026-05-01 12:00:00] rollout.py:9 - perf 0: {{'rollout/response_len/mean': 80.5, 'perf/rollout_time': 3}}
{RAY}[2026-05-01 12:00:01] data.py:9 - rollout 0: {{'rollout/raw_reward': 0.25, 'rollout/rewards': -1e-09}}
{RAY}[2026-05-01 12:00:02] model.py:9 - step 0: {{'train/loss': nan, 'train/grad_norm': np.float32(2.0)}}
{RAY}[2026-05-01 12:00:03] timer.py:9 - perf 0: {{'perf/step_time': 9.5}}\x1b[32m [repeated 2x across cluster]\x1b[0m
{RAY}[2026-05-01 12:00:04] rollout.py:9 - eval 0: {{'eval/aime': 0.1, 'eval/aime-truncated_ratio': 0.9, 'eval/step': 0}}
"""  # noqa: E501
    (values,) = read(log).values()
    names = ("reward", "response_length", "grad_norm", "step_time", "validation")
    assert [quantity(values, name) for name in names] == [0.25, 80.5, 2, 9.5, 0.1]
    assert math.isnan(values["train/loss"])


def test_slimes_updates_are_no_steps_but_those_of_sft_are(read):
    updates = "".join(f"step {update}: {{'train/loss': 0.5}}\n" for update in range(4))
    rollouts = "".join(f"rollout {step}: {{'rollout/raw_reward': 0.5}}\n" for step in range(2))
    assert last_step(read(rollouts + updates)) == 1
    assert last_step(read("step:1 - train/loss:2 - val/loss:2\nstep:2 - train/loss:1\n")) == 2
    assert last_step({}, 7) == 7


def test_verls_file_logger_old_and_new_and_cut_short(read):
    metrics = read(
        '{"step": 1, "data": {"a": NaN, "b": 2}}\n{"step":2,"data":{"a":null,"t":"x"}}\n{"step": 3, "data": {"a'
    )
    assert list(metrics) == [1, 2]
    assert metrics[1]["b"] == 2
    assert list(metrics[2]) == ["a"]
    assert all(math.isnan(values["a"]) for values in metrics.values())


def test_json_as_other_tools_save_it(read):
    rows = [{"step": "1", "data": {"a/b": "0.5"}}]
    assert read(json.dumps(rows, indent=2), "metrics.jsonl") == {1: {"a/b": 0.5}}
    assert read('{"step": 1, "data": {"a/b": 0.5,},},') == {1: {"a/b": 0.5}}
    assert read('{"_step": 1, "_runtime": 9, "a/b": 0.5, "a/c": null}') == {1: {"a/b": 0.5}}
    assert read("[[1714000000.5, 1, 0.5]]", "run-x-tag-critic_score_mean.json") == {1: {"critic/score/mean": 0.5}}
    assert read(f'{{\n  "lr": 1\n}}\n{LINE}\n') == {7: VALUES}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gbk"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda raw: gzip.compress(raw[:41]) + gzip.compress(raw[41:])])
def test_encodings_and_gzip(read, encoding, pack):
    assert read(pack(f"{LINE}\r\n答案是 36\r\n".encode(encoding))) == {7: VALUES}


def test_gzip_whose_writer_was_killed_gives_what_it_has(read):
    assert read(gzip.compress(f"{LINE}\n".encode())[:-8]) == {7: VALUES}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"\x1f\x8b" + b"x" * 99, "damaged"), (b"PK\x03\x04", "Excel"), (b'{"steps": [{"step": 1', "cut short")],
)
def test_what_cannot_be_read_is_named(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_blocks_stay_small_for_one_endless_line_and_for_a_gzip_bomb(tmp_path):
    (tmp_path / "log").write_bytes(gzip.compress(b"x" * 20_000_000, 1))
    sizes = [len(block) for block in log_blocks(tmp_path / "log")]
    assert sum(sizes) == 20_000_000
    assert max(sizes) <= 2 * streams.BLOCK_BYTES


@pytest.mark.parametrize(
    ("first", "line"),
    [
        ("step:1 - actor/a:1", "step:2" + " - actor/a:0.123456" * 200_000),
        ('{"step": 1, "data": {"a": 1}}', '{"step": 2, "data": {' + '"a": 0.123456, ' * 200_000 + '"b": 1}}'),
        ("step,a\n1,1", "2,0.5" + "," * 3_000_000),
    ],
    ids=["console", "JSON Lines", "CSV"],
)
def test_a_line_of_metrics_that_would_be_cut_is_refused(read, first, line):
    with pytest.raises(InputError, match="longer than the limit of 1 MiB"):
        read(f"{first}\n{line}\n")


def test_other_output_may_have_any_length(read):
    assert read('config: {"a": "' + "x" * 3_000_000 + f'"}}\n{LINE}\n') == {7: VALUES}


@pytest.mark.parametrize("size", [128, 131, 200, 257])
def test_no_line_is_lost_between_blocks(read, monkeypatch, size):
    monkeypatch.setattr(streams, "BLOCK_BYTES", size)
    log = "".join(f"chatter 你好\n{RAY}step:{step} - actor/a:{step}.5\n" for step in range(60))
    for content in (log.encode(), log.encode("utf-16"), gzip.compress(log.encode())):
        assert curve(read(content), "actor/a") == {step: step + 0.5 for step in range(60)}


@given(
    st.integers(0, 10**9),
    st.dictionaries(st.from_regex(r"actor/[a-z_@/]{1,9}", fullmatch=True), st.floats(allow_nan=False), min_size=1),
    st.sampled_from(["{!r}", "np.float64({!r})"]),
    st.sampled_from(["", BAR, " [repeated 2x across cluster]"]),
)
def test_any_printed_number_reads_back(step, values, form, ending):
    pairs = " - ".join(f"{name}:{form.format(value)}" for name, value in values.items())
    assert parse_line(f"{RAY}step:{step} - {pairs}{ending}".encode()) == (step, values)


PIECES = ["step:1 - ", "actor/a", ":", " - ", "1e", "9", "np.x(", ")", '{"step":', "{'", "perf 1: ", "}", "\0", "٣"]


@given(st.lists(st.sampled_from(PIECES)))
def test_no_line_breaks_the_parser(pieces):
    step = parse_line("".join(pieces).encode() + b"\xff")
    assert step is None or all(type(value) is float for value in step[1].values())
