"""The generated reference against the source."""

import functools
import re
import runpy

from fixtures.pages import ROOT

from cairn.cli.program import collect
from cairn.explain.entries import FOLDER, defect_entries, entries, failure_entries, written_entries
from cairn.files import read_yaml, validate
from cairn.trainers.slime.flags import flag_table
from cairn.trainers.slime.mock import launch
from cairn.trainers.verl.programs import SFT
from cairn.trainers.verl.release import backends, known_releases, load_release
from cairn.verdict import health

GENERATOR = runpy.run_path(str(ROOT / "tools/make_reference.py"))
SOURCE = runpy.run_path(str(ROOT / "tools/source_names.py"))
VARIABLES = {name for section in GENERATOR["VARIABLES"] for name in section["variables"]}
# The codes that the source puts together from parts.
FAMILIES = {
    "expect-*": ["missed", "unproven"],
    "health-*": [kind.partition(":")[0] for kind in health._FIXES],
    "launch-*": launch._AREAS,
}


@functools.cache
def codes_in_source():
    found = SOURCE["codes_in"](ROOT / "src")
    return {code.replace("*", part): places for code, places in found.items() for part in FAMILIES.get(code, ["*"])}


def test_no_page_is_stale():
    stale = [path.name for path, text in GENERATOR["pages"]() if path.read_text("utf-8") != text]
    assert stale == [], "Run: .venv/bin/python tools/make_reference.py"


def test_every_code_has_an_entry():
    written, described = ({entry.code for entry in source()} for source in (written_entries, failure_entries))
    # A signature describes a code only as a log shows it, which is not what a rule or a command means by it.
    missing = {
        code: places
        for code, places in codes_in_source().items()
        if code not in written and not (code in described and all("/explain/" in place for place in places))
    }
    assert missing == {}, "Add them to src/cairn/explain/codes/"


def test_every_written_entry_has_a_source_and_no_second_home():
    written = [entry.code for entry in written_entries()]
    assert [code for code in written if code not in codes_in_source() or written.count(code) > 1] == []
    only_in_logs = {code for code, places in codes_in_source().items() if all("/explain/" in at for at in places)}
    described = {entry.code for entry in defect_entries()} | {entry.code for entry in failure_entries()} & only_in_logs
    assert described & set(written) == set()
    assert [fault for path in FOLDER.iterdir() for fault in validate(read_yaml(path), "codes")] == []


def test_the_scan_follows_a_code_through_helpers_and_data(tmp_path):
    (tmp_path / "keys.yaml").write_text("needs:\n  - {package: x, code: in-data}\n")
    (tmp_path / "other.py").write_text('SHARED = "imported"\n')
    (tmp_path / "rules.py").write_text(
        "class Problem:\n    place: str\n    code: str\n"
        'def complain(self, message, code: str = "by-default"): Problem(message, code)\n'
        'check.complain("a-message", "one" if flag else "two")\n'
        'name, fix = ("three", "A fix.") if flag else ("four", "no-code")\n'
        'Problem("", name), Problem("", SHARED), Problem("", f"family-{kind}"), replace(found, code="replaced")\n'
    )
    expected = {"in-data", "imported", "by-default", "one", "two", "three", "four", "family-*", "replaced"}
    assert set(SOURCE["codes_in"](tmp_path)) == expected


def test_every_variable_has_an_entry_and_every_entry_a_variable():
    assert SOURCE["variables_in"](ROOT / "src", ROOT / "images") == {n for n in VARIABLES if n.startswith("CAIRN_")}


def test_every_setting_that_an_entry_names_exists():
    known = {option.flag for task in collect().tasks.values() for option in task.options} | VARIABLES
    known |= set(re.findall(r"^\| `(\S+)`", (ROOT / "docs/reference/recipe.md").read_text("utf-8"), re.MULTILINE))
    known |= {*flag_table("slime"), *flag_table("vime")}
    releases = [load_release(version, backend) for version in known_releases() for backend in backends(version)]
    releases.append(load_release(known_releases()[-1], entry=SFT))
    known |= {key for release in releases for key in (*release.defaults, *release.sections, *release.declared)}
    known |= {f"{at}.{name}" for each in releases for at in each.sections for name in each.fields(at) or ()}
    named = {name for entry in (*written_entries(), *defect_entries()) for name in entry.settings}
    open_sets = r"^env\.|\.override_\w+_config\.|\.reward_kwargs\."  # verl hands these on unread
    assert sorted(name for name in named - known if not re.search(open_sets, name)) == []


def test_an_entry_from_a_signature_has_no_gap_left():
    texts = [text for entry in entries().values() for cause in entry.causes for text in (cause.meaning, cause.fix)]
    assert [text for text in texts if re.search(r"\{\w+\}|EXCEPTION|ORIGIN|STAGE", text)] == []
