import hashlib
import json
import resource
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from cairn.fetch.caches import cached_copies
from cairn.findings import CairnError

both_hubs = pytest.mark.parametrize("name", ["huggingface", "modelscope"])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def record(folder):
    return json.loads((folder / ".cairn/fetch.json").read_text())


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def refusal(action):
    with pytest.raises(CairnError) as raised:
        action()
    return raised.value.exit_code, raised.value.findings[0].code


def test_a_recipe_is_fetched_recorded_and_not_fetched_again(cairn, hub, weights):
    result = cairn("fetch", "tiny.yaml", "--json")
    assert result.returncode == 0, result.output
    assert [(item["name"], item["status"]) for item in result.json["items"]] == [
        ("gsm8k", "downloaded"),
        (hub.model, "downloaded"),
    ]
    assert contents(weights) == hub.files
    assert sorted(path.name for path in weights.parent.iterdir()) == [weights.name]
    hashes = {name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()} for name, data in hub.files.items()}
    origin = {"version": 1, "hub": "huggingface", "endpoint": hub.url, "repo": hub.model, "revision": hub.first}
    assert record(weights) == {**origin, "complete": True, "files": hashes}
    (row,) = pq.read_table(cairn.data / "gsm8k/train.parquet").to_pylist()
    assert (row["reward_model"]["ground_truth"], row["extra_info"]["split"]) == ("1001", "train")

    hub.requests.clear()
    again = cairn("fetch", "tiny.yaml")
    assert (again.returncode, again.stdout.count("present"), hub.requests) == (0, 2, [])


@both_hubs
def test_a_cut_connection_goes_on_where_it_stopped(fetch, hub, weights, name):
    hub.faults[hub.shards[0]] = ["cut", 503, "cut", "cut"]
    outcome, _ = fetch(name)
    offsets = [offset for file, offset in hub.reads if file == hub.shards[0]]
    assert contents(weights) == hub.files
    assert offsets[0] == 0 < offsets[1] == offsets[2] < offsets[3] < offsets[4]
    assert outcome.bytes == sum(map(len, hub.files.values()))
    assert not [path for path in hub.requests if "cceleration" in path]  # ModelScope's way to a metadata address


@pytest.mark.parametrize(("sign", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_fetch_ends_at_once_and_is_resumed(cairn, fetch, hub, weights, sign, code):
    hub.faults[hub.shards[1]] = ["stall"]
    process = cairn.start("fetch", "tiny.yaml", "--only", "weights")
    while not (weights / hub.shards[0]).exists() or not any(
        p.stat().st_size > 2e5 for p in weights.glob(".cairn/*.part")
    ):
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    process.send_signal(sign)
    assert cairn.finish(process, timeout=30).returncode == code
    assert not (weights / hub.shards[1]).exists()

    hub.publish_one_shard()  # the branch moves on meanwhile
    hub.reads.clear()
    fetch()
    assert contents(weights) == hub.files
    assert dict(hub.reads)[hub.shards[1]] > 200_000 and hub.shards[0] not in dict(hub.reads)
    assert not list(weights.glob(".cairn/*.part"))


def test_a_server_that_ignores_ranges(fetch, hub, weights):
    hub.serves_ranges, hub.faults[hub.shards[0]] = False, ["cut"]
    fetch()
    assert contents(weights) == hub.files


def test_a_part_from_the_wrong_place_is_not_appended(fetch, hub, weights):
    hub.faults[hub.shards[0]] = ["cut", "misplaced"]
    outcome, _ = fetch()
    assert contents(weights) == hub.files
    assert outcome.bytes <= sum(map(len, hub.files.values())) + 300_000


@pytest.mark.parametrize(
    ("name", "headers"),
    [
        ("huggingface", {"RateLimit": '"resolvers";r=0;t=1'}),
        ("huggingface", {"Retry-After": "1"}),
        ("modelscope", {"Retry-After": "1"}),
    ],
)
def test_a_rate_limit_is_waited_out(fetch, hub, weights, capsys, name, headers):
    hub.faults["config.json"] = [headers]
    started = time.monotonic()
    fetch(name)
    assert time.monotonic() - started > 2 and "Waiting 2 s" in capsys.readouterr().err
    assert contents(weights) == hub.files


def test_a_rate_limit_of_hours_ends_the_fetch_and_names_the_token(fetch, hub):
    hub.faults["config.json"] = [{"Retry-After": "7200"}]
    with pytest.raises(CairnError) as raised:
        fetch()
    assert "HF_TOKEN" in raised.value.findings[0].fix and hub.reads.count(("config.json", 0)) == 1


def test_a_server_that_keeps_failing_is_given_up(fetch, hub):
    hub.serves_ranges, hub.faults[hub.shards[0]] = False, ["cut"] * 50
    assert refusal(fetch) == (3, "download")


@both_hubs
@pytest.mark.parametrize("file", ["config.json", "model-00001-of-00002.safetensors"])
def test_wrong_bytes_never_get_the_files_name(fetch, hub, weights, name, file):
    hub.faults[file] = ["corrupt"] * 3
    assert refusal(lambda: fetch(name)) == (3, "bad-download")
    assert not (weights / file).exists()
    fetch(name)
    assert contents(weights) == hub.files


def test_space_is_checked_before_anything_is_written(fetch, hub, tmp_path):
    hub.sizes[hub.shards[0]] = 1 << 55
    assert refusal(lambda: fetch(only=None)) == (3, "disk-full")
    assert not hub.reads and not (tmp_path / "data").exists()


def test_a_disk_that_refuses_is_not_blamed_on_the_network(cairn, hub, fetch, weights):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    result = cairn("fetch", "tiny.yaml", "--only", "weights", "--json", preexec_fn=limit)
    assert (result.returncode, result.json["findings"][0]["message"]) == (3, "File too large.")
    fetch()
    assert contents(weights) == hub.files


def test_a_plan_writes_nothing(fetch, hub, tmp_path):
    outcome, _ = fetch(plan=True)
    assert (outcome.status, outcome.bytes) == ("to-download", sum(map(len, hub.files.values())))
    assert not (tmp_path / "data").exists()


def test_two_fetches_at_once(fetch, hub, weights):
    outcomes = ThreadPoolExecutor().map(lambda _: fetch()[0].status, range(2))
    assert sorted(outcomes) == ["downloaded", "present"]
    assert contents(weights) == hub.files
    assert len(hub.reads) == len(hub.files)


def test_the_users_own_copy_behind_a_link_is_left_alone(fetch, hub, weights, tmp_path):
    put(tmp_path / "mine", hub.files)
    weights.parent.mkdir(parents=True)
    weights.symlink_to(tmp_path / "mine")
    assert fetch()[0].status == "present"
    assert not hub.requests and not (weights / ".cairn").exists()
    assert [finding.code for finding in fetch(verify=True)[1]] == ["not-examined"]
    shutil.rmtree(tmp_path / "mine")
    assert refusal(fetch) == (3, "broken-link")


def test_a_clone_with_pointers_is_completed_and_edits_are_kept(fetch, hub, weights):
    edits = {"config.json": b'{"rope_scaling": 4}', "tokenizer.json": b'{"half an edit": '}
    put(weights, {**hub.files, **edits, hub.shards[0]: b"version https://git-lfs.github.com/spec/v1\n"})
    _, findings = fetch()
    assert contents(weights) == {
        **hub.files,
        "config.json": edits["config.json"],
        "tokenizer.json.damaged-1": edits["tokenizer.json"],
    }
    assert {file for file, _ in hub.reads} == {hub.shards[0], "tokenizer.json"}
    assert [finding.code for finding in findings] == ["own-file", "set-aside"]


def test_another_models_shards_are_not_mixed_in(fetch, hub, weights):
    put(weights, tuned := {hub.shards[0]: hub.files[hub.shards[1]]})
    assert refusal(fetch) == (1, "other-weights")
    assert contents(weights) == tuned


@pytest.mark.parametrize(
    "place",
    [
        "hf/hub/models--Acme--Tiny-0.1/snapshots/abc",
        "ms/models/Acme--Tiny-0.1/snapshots/master",
        "ms/hub/models/Acme/Tiny-0___1",
    ],
)
def test_a_hub_cache_is_linked_with_no_network(fetch, hub, weights, tmp_path, place):
    put(tmp_path / place, hub.files)
    put(tmp_path / "hf/hub/models--Acme--Tiny-0.1", {"refs/main": b"abc"})
    assert fetch()[0].status == "linked"
    assert not hub.requests
    assert {path.resolve().parent for path in weights.glob("[!.]*")} == {tmp_path / place}
    assert fetch(verify=True)[0].status == "verified"


@pytest.mark.parametrize("variable", ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"])
def test_the_cache_is_found_where_huggingface_hub_puts_it(fetch, hub, tmp_path, monkeypatch, variable):
    monkeypatch.setenv("DISK", str(tmp_path))
    monkeypatch.setenv(variable, "$DISK/moved")
    put(tmp_path / "moved/models--Acme--Tiny-0.1/snapshots/abc", hub.files)
    put(tmp_path / "moved/models--Acme--Tiny-0.1", {"refs/main": b"abc"})
    assert (fetch()[0].status, hub.requests) == ("linked", [])


def test_a_user_with_no_home_is_served_from_the_cache_that_a_variable_names(tmp_path, monkeypatch):
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.setattr("os.getuid", lambda: 54321)
    put(snapshot := tmp_path / "hf/hub/models--a--b/snapshots/abc", {"config.json": b"{}"})
    assert [copy.folder for copy in cached_copies("a/b", "model", "abc", tmp_path)] == [snapshot]


def test_an_incomplete_cache_gives_what_it_has(fetch, hub, weights, tmp_path):
    cached = {
        "refs/main": b"abc",
        f"snapshots/abc/{hub.shards[0]}": hub.files[hub.shards[0]],
        "snapshots/abc/merges.txt": b"b a\n",
    }
    put(tmp_path / "hf/hub/models--Acme--Tiny-0.1", cached)
    fetch()
    assert contents(weights) == hub.files
    assert [path.name for path in weights.iterdir() if path.is_symlink()] == [hub.shards[0]]


def test_a_clone_of_the_raw_data_set_is_converted_where_it_lies(fetch, hub, tmp_path):
    put(tmp_path / "data/gsm8k", raw := hub.at("openai/gsm8k", None))
    fetch(only="data")
    assert not hub.requests
    assert "prompt" in pq.read_schema(tmp_path / "data/gsm8k/test.parquet").names
    assert {name: (tmp_path / "data/gsm8k" / name).read_bytes() for name in raw} == raw


def test_verify_finds_one_changed_byte(fetch, hub, weights):
    fetch()
    whole = hub.files[hub.shards[0]]
    put(weights, {hub.shards[0]: whole[:-1] + bytes([whole[-1] ^ 1])})
    outcome, (finding,) = fetch(verify=True)
    assert (outcome.status, finding.evidence) == ("damaged", (hub.shards[0],))
    (weights / hub.shards[0]).unlink()
    fetch()
    assert fetch(verify=True)[0].status == "verified"


def test_a_change_of_revision_leaves_no_file_of_the_old_one(fetch, hub, weights):
    newer = hub.publish_one_shard()
    assert fetch()[0].revision == newer
    assert fetch(revisions=[hub.first])[0].revision == hub.first
    assert contents(weights) == hub.files
    assert record(weights)["files"].keys() == hub.files.keys()


@both_hubs
def test_a_token_opens_a_gated_model_and_is_written_nowhere(cairn, fetch, hub, name):
    hub.token, variable = "hf_sesame", "HF_TOKEN" if name == "huggingface" else "MODELSCOPE_API_TOKEN"
    with pytest.raises(CairnError) as refused:
        fetch(name)
    assert variable in refused.value.findings[0].fix
    result = cairn("fetch", "tiny.yaml", "--only", "weights", "--hub", name, env={variable: hub.token})
    assert result.returncode == 0, result.output
    assert "sesame" not in result.output + "".join(path.read_text() for path in cairn.data.rglob("*.json"))


def test_modelscope_has_data_sets_under_its_own_name(fetch, hub, tmp_path):
    hub.repos["AI-ModelScope/gsm8k"] = hub.repos.pop("openai/gsm8k")
    fetch("modelscope", only="data")
    assert record(tmp_path / "data/gsm8k")["repo"] == "AI-ModelScope/gsm8k"
    assert refusal(lambda: fetch(only="data", revisions=["gsm8k=main"])) == (3, "not-on-hub")


def test_wrong_calls(fetch, weights):
    for options in ({"name": "hub"}, {"only": "all"}, {"revisions": ["gsm8=main"]}, {"revisions": ["../x"]}):
        assert refusal(lambda options=options: fetch(**options)) == (2, "usage")
    assert refusal(lambda: fetch(revisions=["v9"])) == (3, "not-on-hub")
    for text, code in ((b"[", "bad-record"), (b'{"version": 1}', "bad-record"), (b'{"version": 2}', "newer-format")):
        put(weights, {".cairn/fetch.json": text})
        assert refusal(fetch) == (2, code)


def test_a_missing_client_names_the_extra(fetch, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert refusal(fetch) == (3, "missing-extra")


@pytest.mark.parametrize("row", [{"question": "1+1?", "answer": "two"}, {"text": "1+1?"}])
def test_rows_that_are_not_gsm8k_are_refused(fetch, hub, tmp_path, row):
    hub.publish_gsm8k([row])
    assert refusal(lambda: fetch(only="data")) == (2, "bad-data")
    assert not list(tmp_path.glob("data/gsm8k/*.parquet"))


@pytest.mark.shared
def test_the_conversion_reproduces_the_published_gsm8k(fetch, hub, shared, tmp_path):
    published = pq.read_table(shared / "data/gsm8k/test.parquet")
    hub.publish_gsm8k(
        [{key: extra[key] for key in ("question", "answer")} for extra in published["extra_info"].to_pylist()]
    )
    fetch(only="data")
    converted = pq.read_table(tmp_path / "data/gsm8k/test.parquet")
    assert converted.num_rows == 1319
    assert converted.equals(published)


@pytest.mark.trainer
def test_a_real_model_comes_from_the_real_hub(cairn):
    model = "HuggingFaceTB/SmolLM2-135M-Instruct"
    result = cairn("fetch", "tiny.yaml", "--model", model, "--only", "weights", "--json")
    assert result.returncode == 0, result.output
    shard = cairn.data / "weights" / model / "model.safetensors"
    published = "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"
    assert hashlib.sha256(shard.read_bytes()).hexdigest() == published
    assert record(shard.parent)["files"][shard.name]["sha256"] == published
    shard.unlink()


def test_a_runs_inputs_are_fetched_at_the_revisions_that_it_recorded(cairn, hub, weights, stored_run):
    from cairn.recipe import load_recipe
    from cairn.runs.provenance import hub_revisions

    assert cairn("fetch", "tiny.yaml").returncode == 0
    run, recipe = stored_run(mock=False), load_recipe(cairn.folder / "tiny.yaml")
    run.record.recipe, run.record.revisions = recipe.to_yaml(), hub_revisions(recipe, cairn.data)
    (cairn.folder / "theirs.json").write_text(run.record.to_text())
    run.record.revisions = {}
    (cairn.folder / "old.json").write_text(run.record.to_text())
    newer = hub.publish_one_shard()

    def fetched(source, root):
        result = cairn("fetch", source, "--data-path", root, "--json")
        assert result.returncode == 0, result.output
        return result.json["items"][-1]["revision"], [finding["code"] for finding in result.json["findings"]]

    assert fetched("theirs.json", "a") == (hub.first, [])
    assert contents(cairn.folder / "a/weights" / hub.model) == contents(weights)
    assert fetched("old.json", "b") == (newer, ["not-examined"])


def test_only_the_config_is_fetched_and_a_full_fetch_goes_on_from_it(cairn, hub, weights):
    assert cairn("fetch", "tiny.yaml", "--only", "config").returncode == 0
    [folder] = cairn.data.glob("weights/*/*")
    assert {"config.json", "tokenizer.json"} <= contents(folder).keys()
    assert (list(folder.glob("*.safetensors")), [path.name for path in cairn.data.iterdir()]) == ([], ["weights"])
    assert cairn("fetch", "tiny.yaml").returncode == cairn("fetch", "tiny.yaml", "--only", "config").returncode == 0
    assert list(folder.glob("*.safetensors"))
    assert record(folder)["complete"]
