"""What must be refused. No engine answers here, so whatever got as far as loading would exit 3."""

import hashlib
import io
import json
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn.findings import InputError
from cairn.images.bundle import END, checksums_text, header, padding
from cairn.images.unbundle import load_bundle
from cairn.stack import host_arch

TAG = "cairn-verl:abc"


def images_tar(tag=TAG, layer="1/layer.tar", extra=None):
    packed = io.BytesIO()
    listing = json.dumps([{"Config": "c.json", "RepoTags": [tag], "Layers": [layer]}]).encode()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        entry = tarfile.TarInfo("manifest.json")
        entry.size = len(listing)
        archive.addfile(entry, io.BytesIO(listing))
        if extra:
            entry = tarfile.TarInfo(extra[0])
            entry.type, entry.linkname = tarfile.SYMTYPE if extra[1] else tarfile.REGTYPE, extra[1]
            archive.addfile(entry)
    return packed.getvalue()


def member(name, data=b"", kind=tarfile.REGTYPE, size=None):
    entry = tarfile.TarInfo(name)
    entry.type, entry.size = kind, len(data) if size is None else size
    return entry.tobuf(tarfile.USTAR_FORMAT) + data + padding(len(data))


def large_layer(record=b"13 size=1000\n"):
    """As Go writes a file of 8 GiB or more: the size is in an extended header, and 0 in the usual one."""
    return member("1/PaxHeaders.0/layer.tar", record, tarfile.XHDTYPE) + member("1/layer.tar", b"x" * 1000, size=0)


def oci_index(name):
    notes = {"io.containerd.image.name": name, "org.opencontainers.image.ref.name": name.partition(":")[2]}
    return member("index.json", json.dumps({"manifests": [{"annotations": notes}]}).encode())


def bundle(version=1, **members):
    image = {"tag": TAG, "id": f"sha256:{'0' * 64}", "mock": False, "stand_in": False}
    manifest = {"version": version, "cairn": "0", "stack": "verl-8.5.1", "arch": host_arch(), "images": [image]}
    files = {"manifest.json": json.dumps(manifest).encode(), "lock.json": b"{}", "images.tar": images_tar()}
    files |= {"cairn.lock": b'{"version": 1, "pins": {}}', **members}
    files["SHA256SUMS"] = checksums_text({name: hashlib.sha256(data).hexdigest() for name, data in files.items()})
    return b"".join(header(name, len(data)) + data + padding(len(data)) for name, data in files.items()) + END


SOUND = bundle()


@pytest.fixture(scope="module")
def refusal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")

    def refuse(data):
        (folder / "b.tar").write_bytes(data)
        with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError) as raised:
            patch.setenv("DOCKER_HOST", f"unix://{folder}/absent.sock")
            load_bundle(folder / "b.tar", folder / "out", load=True)
        assert [path.name for path in folder.iterdir()] == ["b.tar"]
        return str(raised.value)

    return refuse


def test_a_sound_bundle_verifies_without_docker(cairn):
    (cairn.folder / "b.tar").write_bytes(SOUND)
    result = cairn("unbundle", "b.tar", "--verify", "--out", "kept", "--json")
    assert (result.returncode, result.json["loaded"]) == (0, False)
    assert [finding["code"] for finding in result.json["findings"]] == ["bundle-version"]
    assert sorted(path.name for path in (cairn.folder / "kept").iterdir()) == ["lock.json", "manifest.json"]


@pytest.mark.parametrize("start", [large_layer(), oci_index(f"docker.io/library/{TAG}")], ids=["8 GiB", "Docker 25"])
def test_other_forms_of_docker_save_verify(tmp_path, start):
    (tmp_path / "b.tar").write_bytes(bundle(**{"images.tar": start + images_tar()}))
    assert load_bundle(tmp_path / "b.tar", None, load=False)[0]["images"][0]["tag"] == TAG


@given(st.integers(0, len(SOUND) - 1) | st.integers(len(SOUND) - 2048, len(SOUND) - 1))
def test_a_cut_anywhere_is_refused(refusal, length):
    assert ("cut off" if length >= 512 else "not a bundle") in refusal(SOUND[:length])


@settings(max_examples=300)
@given(st.integers(0, len(SOUND) - 1), st.integers(1, 255))
def test_any_altered_byte_is_refused(refusal, place, mask):
    assert "refused" in refusal(SOUND[:place] + bytes([SOUND[place] ^ mask]) + SOUND[place + 1 :])


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (SOUND + b"x", "added"),
        (bundle(**{"../escape": b"x"}), "../escape leads outside"),
        (bundle(**{"/escape": b"x"}), "/escape leads outside"),
        (bundle(**{"notes.txt": b"x"}), "does not hold the files of a bundle"),
        (bundle(**{"images.tar": images_tar(extra=("a/../../escape", ""))}), "leads outside"),
        (bundle(**{"images.tar": images_tar(extra=("a/link", "../../escape"))}), "a/link leads outside"),
        (bundle(**{"images.tar": images_tar(layer="../escape")}), "leads outside"),
        (bundle(**{"images.tar": images_tar(tag="ubuntu:latest")}), "would replace the image ubuntu:latest"),
        (bundle(**{"images.tar": images_tar(tag="cairn-verl:other")}), f"lacks the image {TAG}"),
        (bundle(**{"images.tar": oci_index("docker.io/library/ubuntu:1") + images_tar()}), "the image ubuntu:1"),
        (bundle(**{"images.tar": large_layer(b"13 path=../a\n") + images_tar()}), "Docker does not write"),
        (bundle(**{"images.tar": member("a/", member("b"), tarfile.DIRTYPE) + images_tar()}), "Docker does not write"),
        (bundle(**{"lock.json": bytes(9 << 20)}), "larger than 8 MiB"),
        (bundle(version=2), "version"),
        (header("a", 0) * 5000, "more than 4096"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsafe_bundle_is_refused_although_its_checksums_hold(refusal, data, reason):
    assert reason in refusal(data)
