"""Cairn's evaluation against bash's own."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cairn.bash import evaluate, plain

SECTIONS = (Path(__file__).parent / "constructs.txt").read_text(encoding="utf-8").split("### ")[1:]
CASES = dict(section.split("\n", 1) for section in SECTIONS)


def evaluated(script):
    words = next(call.words for call in evaluate(script, {}).calls if "python3" in (w.text for w in call.words[:2]))
    texts = [plain(word.text) for word in words]
    return texts[texts.index("python3") + 1 :]


@pytest.mark.parametrize("name", CASES)
def test_construct(name, write, bash):
    script = write(CASES[name])
    assert evaluated(script) == bash(script)


ATOMS = ["a", "b=1", "$S", "${E}", "$W", "${#S}", "$((1+2))", "$(echo x y)", "\\$", ",", "中"]


def compound(inner):
    text = st.lists(inner, min_size=1, max_size=3).map("".join)
    forms = ['"{}"', "${{U:-{}}}", "${{S:+{}}}", "${{E:-{}}}", "{}'q r'", "{} z"]
    return st.builds(str.format, st.sampled_from(forms), text)


QUICK = settings(max_examples=25, suppress_health_check=list(HealthCheck))


@QUICK
@given(st.lists(st.recursive(st.sampled_from(ATOMS), compound, max_leaves=5), max_size=8))
def test_words(write, bash, words):
    script = write(f"S=s; E=; W=' v  w '\npython3 first {' '.join(words)}\n")
    assert evaluated(script) == bash(script)


SIGNS = ["+", "-", "*", "<", "==", "&&", "||", "&", "|", "^", ">="]
EXPRESSIONS = st.recursive(
    st.integers(0, 2**40).map(str) | st.sampled_from(["a", "$a", "unset"]),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(SIGNS), inner)
        | st.builds(
            str.format, st.sampled_from(["({})", "-({})", "!({})", "({}) / 7", "({}) % -3", "({}) ? 1 : a"]), inner
        )
    ),
    max_leaves=8,
)


@QUICK
@given(st.lists(EXPRESSIONS, min_size=1, max_size=10))
def test_arithmetic(write, bash, expressions):
    script = write("a=12\npython3 " + " ".join(f"$(( {expression} ))" for expression in expressions))
    assert evaluated(script) == bash(script)
