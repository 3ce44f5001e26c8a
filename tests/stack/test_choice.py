import pytest
from hypothesis import given
from hypothesis import strategies as st

from cairn.findings import InputError
from cairn.stack import all_stacks, resolve_stack


@pytest.mark.parametrize(
    ("trainer", "asked", "cann"),
    [
        ("verl", "8.x", "8.5.1"),
        ("verl", "8.X", "8.5.1"),
        ("verl", "8", "8.5.1"),
        ("verl", "8.5", "8.5.1"),
        ("verl", "8.5.x", "8.5.1"),
        ("verl", "8.5.0", "8.5.0"),
        ("verl", "8.3.rc1", "8.3.RC1"),
        ("verl", "8.3.RC1", "8.3.RC1"),
        ("verl", "9.x", "9.1.0"),
        ("slime", "8.x", "8.5.0"),
        ("vime", "9", "9.0.0"),
    ],
)
def test_a_request_resolves_to_the_newest_match_with_the_trainer(trainer, asked, cann):
    assert resolve_stack(trainer, asked).cann == cann


def test_8_x_says_that_it_is_inferred_and_names_the_nearest_published_stack():
    stack = resolve_stack("verl", "8.x", "A3", "arm64")
    assert (stack.trainer_version, stack.evidence, stack.nearest_published) == ("0.8.0", "inferred", "8.5.0")
    assert stack.base_image == "quay.io/ascend/cann:8.5.1-a3-ubuntu22.04-py3.11"
    assert all(word in stack.describe() for word in ("8.5.1", "0.8.0", "inferred", "8.5.0", "aarch64"))


def test_evidence_holds_only_for_the_hardware_that_upstream_names():
    assert resolve_stack("slime", "8.x", "a3", "aarch64").evidence == "published"
    assert resolve_stack("slime", "8.x", "a2", "aarch64").evidence == "inferred"


@pytest.mark.parametrize(
    ("request_", "hint"),
    [
        (("vime", "8.x"), "CANN 9.0.0. CANN 8.x has slime and verl."),
        (("verl", "8.4"), "CANN 8.3.RC1 or 8.5.0."),
        (("verl", "8.50"), "CANN 8.5.1 or 9.0.0."),
        (("verl", "7"), "CANN 8.2.RC1."),
        (("verl", "10.x"), "CANN 9.1.0."),
        (("verll", "8.x"), "Did you mean verl?"),
        (("verl", "8.x", "310p"), "a2, a3"),
        (("verl", "8.x", "a2", "riscv64"), "aarch64, x86_64"),
    ],
)
def test_an_impossible_request_names_the_nearest_possible_ones(request_, hint):
    with pytest.raises(InputError) as raised:
        resolve_stack(*request_)
    assert hint in raised.value.findings[0].fix


@given(st.text(max_size=12) | st.from_regex(r"[0-9x]{1,2}(\.(x|rc)?[0-9]?){0,3}", fullmatch=True) | st.just("9" * 9999))
def test_any_text_resolves_or_is_refused_with_an_offer(asked):
    try:
        assert resolve_stack("verl", asked) in all_stacks()
    except InputError as refusal:
        assert any(stack.cann in refusal.findings[0].fix for stack in all_stacks())


@pytest.mark.parametrize(
    ("cann", "version", "chosen"),
    [
        ("9.1", None, "verl-9.1.0"),
        ("x", None, "verl-9.1.0"),
        ("9.1", "0.9", "verl-9.1.0"),
        ("9.x", "0.9.1", "verl-9.1.0-v0.9.1"),
        ("9.x", "0.8.0", "verl-9.0.0"),
        ("8.x", "v0.7.1", "verl-8.5.0"),
    ],
)
def test_the_trainers_version_chooses_among_rows(cann, version, chosen):
    assert resolve_stack("verl", cann, version=version).id == chosen


def test_a_version_that_the_cann_lacks_names_the_cann_that_has_it(cairn):
    result = cairn("check", "dapo_qwen3_8b", "--trainer-version", "0.9.1", "--json")
    (finding,) = result.json["findings"]
    assert (result.returncode, finding["code"], finding["where"]) == (2, "no-such-stack", "--trainer-version")
    assert "--cann 9.1.0" in finding["fix"]


def test_new_writes_the_version_out_and_another_cann_leaves_it_behind(cairn):
    assert cairn("new", "mine", "--extends", "dapo_qwen3_8b").returncode == 0
    assert "version: 0.8.0" in (cairn.folder / "mine.yaml").read_text()
    flags = {"": "verl-8.5.1", "9.x": "verl-9.0.0", "9.1": "verl-9.1.0", "8.5.0": "verl-8.5.0"}
    for cann, chosen in flags.items():
        assert cairn("check", "mine.yaml", *(["--cann", cann] if cann else []), "--json").json["stack"] == chosen


def test_an_exported_script_comes_back_with_its_version(cairn):
    cairn("export", "dapo_qwen3_8b", "--to", "sh", "--cann", "9.1", "--trainer-version", "0.9.1", "--out", "run.sh")
    assert cairn("check", "run.sh", "--json").json["stack"] == "verl-9.1.0-v0.9.1"


def test_upstreams_caution_shows_only_for_its_architecture():
    cautions = {arch: resolve_stack("verl", "8.x", arch=arch).cautions for arch in ("x86_64", "aarch64")}
    assert cautions["aarch64"] == [] and "--cann 9.0.0" in cautions["x86_64"][0]
