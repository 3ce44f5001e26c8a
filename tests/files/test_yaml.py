import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cairn.files import decode, dump_yaml, parse_yaml, read_yaml
from cairn.findings import InputError


def refusal(text):
    with pytest.raises(InputError) as caught:
        parse_yaml(text, "r.yaml")
    return caught.value.findings[0]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("1e-6", 1e-6),
        ("1.0e6", 1e6),
        ("-.5", -0.5),
        ("20_480", 20480),
        ("True", True),
        ("~", None),
        ("'1e-6'", "1e-6"),
        ("!!str 5", "5"),
        *((text, text) for text in ("no", "on", "010", "1:30", "2025-01-01", "2025_01_01", "0x10", "8.3.RC1", "1e999")),
    ],
)
def test_scalars_mean_what_they_look_like(written, value):
    read = parse_yaml(f"key: {written}", "r.yaml").data["key"]
    assert (read, type(read)) == (value, type(value))


def test_a_key_given_twice_names_both_lines():
    finding = refusal("a: 1\nb: 2\na: 3\n")
    assert (finding.code, finding.where) == ("duplicate-key", "r.yaml:3")
    assert "line 1 and line 3" in finding.message


def test_aliases_and_merges_work():
    data = parse_yaml("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}\n", "r.yaml").data
    assert data["b"] == {"x": 1, "y": 3}


def bomb(first):
    return f"a0: &a0 {first}\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (bomb("x"), "too-large"),
        (bomb("x" * 500_000), "too-large"),
        ("a: &a [*a]", "yaml"),
        ("a: " + "[" * 500_000, "too-deep"),
        ("".join(f"{' ' * n}k:\n" for n in range(200)), "too-deep"),
        ("a0: &a0 x\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 2000)), "too-deep"),
        ("a: !!python/object/apply:os.getcwd []", "yaml"),
        ("a: 1\n---\nb: 2", "yaml"),
        ("[1]: 2", "yaml"),
    ],
    ids=lambda value: value[:20],
)
def test_what_would_not_end_is_refused(text, code):
    assert refusal(text).code == code


@pytest.mark.parametrize(
    ("text", "line", "fix"),
    [("a:\n\tb: 1\n", 2, "a tab"), ("a: 1\nb： 2\nc: 3\n", 3, "full-width colon"), ("a: 1\nb: \x01\n", 2, "Remove")],
)
def test_syntax_errors_name_line_and_cure(text, line, fix):
    finding = refusal(text)
    assert finding.where == f"r.yaml:{line}"
    assert fix in finding.fix


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk"])
def test_encodings_and_line_ends_change_nothing(tmp_path, encoding, newline):
    path = tmp_path / "r.yaml"
    path.write_bytes("version: 1\n# 注释\nname: 实验\n".replace("\n", newline).encode(encoding))
    document = read_yaml(path)
    assert document.data == {"version": 1, "name": "实验"}
    assert document.lines["name",] == 3


def test_bytes_that_are_no_text_are_refused():
    with pytest.raises(InputError) as caught:
        decode(b"a: 1\nname: \xff\n", "r.yaml")
    assert (caught.value.findings[0].code, caught.value.findings[0].where) == ("encoding", "r.yaml")


def test_a_huge_file_is_refused(tmp_path):
    (tmp_path / "r.yaml").write_text("#" * (2 << 20))
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_yaml(tmp_path / "r.yaml")


texts = st.text() | st.sampled_from(["1e-6", "8.10", "null", "no", "1_000", "<<", "${x}", "010", ".inf"])
scalars = st.none() | st.booleans() | st.integers(-(10**20), 10**20) | st.floats(allow_nan=False) | texts
keys = texts.filter(lambda key: key != "<<")
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=12)


@given(values)
def test_what_is_dumped_reads_back(value):
    assert repr(parse_yaml(dump_yaml({"key": value}), "r.yaml").data) == repr({"key": value})


@given(st.text("ab:-[]{}&*!|>'\"#<?, \n\t%@1.", max_size=40))
def test_any_text_is_read_or_refused_with_a_finding(text):
    with contextlib.suppress(InputError):
        assert parse_yaml(text, "r.yaml").name == "r.yaml"
