import hashlib
import random
import ssl
import subprocess
import threading

import pytest

from cairn.findings import CairnError, InputError, MachineError
from cairn.images import apt, settings, store
from cairn.images.index import IndexFile, best_wheel, project_files

from .servers import Index, free_port

DATA = random.Random(0).randbytes(400_000)
SHA256 = hashlib.sha256(DATA).hexdigest()
pytestmark = pytest.mark.usefixtures("cache")


@pytest.fixture
def server():
    with Index() as server:
        server.files["a.whl"] = DATA
        yield server


def fetch(address):
    (path,) = store.fetch_all([store.Download("a.whl", SHA256, len(DATA), lambda: [f"{address}/files/a.whl"])])
    return path


def test_a_stored_file_is_not_asked_for_again(server):
    assert fetch(server.url).read_bytes() == fetch(server.url).read_bytes() == DATA
    assert len(server.requests) == 1


def test_a_connection_that_keeps_breaking_is_resumed(server):
    server.cut_after = 1 << 17
    assert fetch(server.url).read_bytes() == DATA
    assert [wanted for _, wanted in server.requests] == [None, "bytes=131072-", "bytes=262144-", "bytes=393216-"]


@pytest.mark.parametrize(("kept", "ranges"), [(1000, True), (1000, False), (len(DATA), True)])
def test_the_next_try_goes_on_from_the_part_that_was_kept(server, kept, ranges):
    server.ranges = ranges
    store.stored("").mkdir(parents=True)
    store.stored(f"{SHA256}.part").write_bytes(DATA[:kept])
    assert fetch(server.url).read_bytes() == DATA
    assert server.requests == [("/files/a.whl", f"bytes={kept}-")]


def test_a_server_that_gets_no_further_is_given_up(server):
    server.cut_after, server.ranges = 1 << 17, False
    with pytest.raises(MachineError, match=r"a\.whl"):
        fetch(server.url)


def test_files_arrive_in_parallel(server):
    server.before_reply = threading.Barrier(4, timeout=20).wait  # No reply starts until four are asked for.
    server.files |= {str(n): bytes([n]) for n in range(4)}
    wanted = [store.Download(str(n), None, 1, lambda n=n: [f"{server.url}/files/{n}"]) for n in range(4)]
    assert [path.read_bytes() for path in store.fetch_all(wanted)] == [b"\0", b"\1", b"\2", b"\3"]


@pytest.mark.parametrize("place", ["server", "cache"])
def test_an_altered_file_is_refused_and_not_kept(server, place):
    if place == "cache":
        fetch(server.url).write_bytes(DATA[:-1] + b"!")
    else:
        server.altered["a.whl"] = DATA[:-1] + b"!"
    with pytest.raises(CairnError, match="not the file that the lock names"):
        fetch(server.url)
    server.altered.clear()
    assert fetch(server.url).read_bytes() == DATA


def test_an_error_does_not_show_the_mirror_s_password():
    with pytest.raises(MachineError) as raised:
        fetch(f"http://me:hunter2@127.0.0.1:{free_port()}")
    assert "hunter2" not in str(raised.value.findings) and "CAIRN_INDEX_URL" in raised.value.findings[0].fix


def test_a_proxy_is_used(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    address = f"http://127.0.0.1:{free_port()}"
    assert fetch(address).read_bytes() == DATA
    assert server.requests == [(f"{address}/files/a.whl", None)]


def test_a_private_ca_is_asked_for_and_then_trusted(tmp_path, monkeypatch):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key.pem"]
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", "req", "-x509", *key, *names, "-out", "ca.pem"], cwd=tmp_path, check=True)
    tls, server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Index()
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    server.socket, server.files["a.whl"] = tls.wrap_socket(server.socket, server_side=True), DATA
    with server:
        address = server.url.replace("http", "https")
        with pytest.raises(MachineError) as raised:
            fetch(address)
        assert "CAIRN_CA_BUNDLE" in raised.value.findings[0].fix
        monkeypatch.setenv("CAIRN_CA_BUNDLE", str(tmp_path / "ca.pem"))
        assert fetch(address).read_bytes() == DATA


def test_the_index_is_pip_s_when_cairn_has_no_setting(server, tmp_path, monkeypatch):
    for name in ("CAIRN_INDEX_URL", "PIP_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "pip.conf").write_text(f"\ufeff[global]\r\nindex-url = {server.url}/simple/\r\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    server.add("a", "a-1+cpu-py3-none-any.whl", DATA)
    server.add("a", "..", DATA)
    assert [(file.name, file.sha256) for file in project_files("a")] == [("a-1+cpu-py3-none-any.whl", SHA256)]


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("quay.io/ascend/cann:8", "near/cann:8"),
        ("quay.io/other:1", "far/other:1"),
        ("quay.io.example/x", "quay.io.example/x"),
        ("https://github.com/a/b.git", None),
    ],
)
def test_the_longest_whole_prefix_chooses_the_mirror(monkeypatch, address, expected):
    monkeypatch.setenv("CAIRN_MIRRORS", "quay.io=far, quay.io/ascend/=near/\nhttps://github.com=off")
    assert settings.mirrored(address) == expected


def test_a_mirror_without_its_prefix_is_refused(monkeypatch):
    monkeypatch.setenv("CAIRN_MIRRORS", "mirror.example")
    with pytest.raises(InputError, match="CAIRN_MIRRORS"):
        settings.mirrored("quay.io/a")


def test_system_packages_need_an_archive_only_if_the_cache_lacks_them(server, tmp_path):
    debs = [{"path": "pool/a.deb", "sha256": SHA256, "size": len(DATA)}]
    with pytest.raises(MachineError, match="CAIRN_MIRRORS turns off every archive"):
        apt.stage_debs(debs, lambda: [], tmp_path / "debs")
    fetch(server.url)
    apt.stage_debs(debs, lambda: [], tmp_path / "debs")
    assert (tmp_path / "debs/a.deb").read_bytes() == DATA


def test_the_wheel_is_the_one_that_an_installer_would_take():
    tags = ["py3-none-any", "cp38-abi3-manylinux2014_aarch64", "cp311-cp311-manylinux_2_28_aarch64"]
    tags += ["cp311-cp311-manylinux_2_39_aarch64", "cp311-cp311-musllinux_1_2_x86_64"]
    files = tuple(IndexFile(f"a-1.0-{tag}.whl", "", None) for tag in tags)
    assert best_wheel(files, "1.0", "3.11", "aarch64") == files[2]
    assert best_wheel(files, "1.0", "3.12", "aarch64") == files[1]
    assert best_wheel(files, "1.0", "3.11", "x86_64") == files[0]
    assert best_wheel(files, "1.0+cpu", "3.11", "x86_64") is None
