import json
import re

import pytest
from packaging.version import Version

from cairn.files import Document, validate
from cairn.images import locked_versions, mock_exceptions, plan_build
from cairn.images.lock import load_lock, lock_inputs
from cairn.images.make_lock import every_package
from cairn.stack import all_stacks, resolve_stack
from cairn.stack.stack import lock_path

STACKS = [stack for arch in ("aarch64", "x86_64") for stack in all_stacks(arch=arch)]
every_stack = pytest.mark.parametrize("stack", STACKS, ids=lambda stack: f"{stack.id}-{stack.arch}")


def test_the_locks_fit_their_schema():
    documents = [json.loads(lock_path(stack).read_text()) for stack in STACKS]
    # Most entries are in every lock, and the schema is slow to apply.
    entries = {json.dumps(entry) for document in documents for entry in document.pop("mock") + document.pop("packages")}
    for document, packages in zip(documents, [list(map(json.loads, entries))] + [[]] * 99, strict=False):
        assert validate(Document("lock", {**document, "packages": packages, "mock": []}), "lock") == []


@every_stack
def test_the_lock_is_current_and_holds_the_row_s_versions(stack):
    lock = load_lock(stack)
    assert lock.inputs == lock_inputs(stack), "run `cairn lock`"
    assert lock.text() == lock_path(stack).read_text()
    for chip in ("a2", "a3"):
        packages = lock.for_image(chip, mock=False)
        versions = {package.name: package.version.removesuffix("+cpu") for package in packages}
        assert len(versions) == len(packages)
        assert stack.versions.items() <= versions.items()
        assert {"ray", "psutil"} <= versions.keys()


@every_stack
def test_only_what_a_vendor_or_a_git_host_alone_knows_is_open(stack):
    for package in every_package(load_lock(stack)):
        assert not package.is_open or package.index or (package.git and package.ref)
        assert not package.file or "none-any" in package.file or ".tar" in package.file or stack.arch in package.file


@every_stack
def test_the_lock_names_no_server_but_those_of_the_matrix(stack):
    hosts = set(re.findall(r"://([^/]+)", lock_path(stack).read_text()))
    assert hosts <= set(re.findall(r"://([^/]+)", json.dumps(stack.matrix)))


@every_stack
def test_known_traps_are_avoided(stack):
    lock, versions = load_lock(stack), locked_versions(stack, mock=False)
    assert Version(versions["numpy"]).major == 1
    assert Version(versions["pyarrow"]).major <= 24
    assert not [name for name in versions if name == "triton" or name.startswith("nvidia-cu")]
    # On the index these names belong to other projects, or to an empty release.
    assert all(package.git for package in every_package(lock) if package.name in ("slime", "vime", "mindspeed"))
    # The published wheels are for CUDA and for A2.
    engines = [package for package in lock.for_image("a3", mock=False) if package.name in ("vllm", "vllm-ascend")]
    assert not [package for package in engines if str(package.file).endswith(".whl")]


@every_stack
def test_the_mock_has_the_real_versions_but_for_its_listed_exceptions(stack):
    real, mock = locked_versions(stack, mock=False), locked_versions(stack, mock=True)
    differing = {name for name in real.keys() & mock.keys() if real[name] != mock[name]}
    excepted = set(mock_exceptions(stack))
    assert differing <= excepted <= {"torch", "torchvision", "megatron-core", "mbridge", "megatron-bridge"}
    assert {"ray", "psutil", "aiohttp"} <= mock.keys()
    assert not {"torch-npu", "vllm", "vllm-ascend", "mindspeed"} & mock.keys()
    assert "torch" in mock and not {"slime", "vime"} & mock.keys()
    assert ("verl" in mock) == ("megatron-core" in mock) == (stack.trainer == "verl")  # the others come as checkouts


def test_the_kernels_of_sglang_find_a_pip_in_their_own_environment():
    layers = plan_build(resolve_stack("slime", "8.5.0"), mock=False).layers[:3]
    assert {"pip", "wheel"} <= {package.name for layer in layers for package in layer.packages}


def test_verl_0_8_has_a_transformers_under_which_it_applies_its_npu_operators():
    assert Version(locked_versions(resolve_stack("verl", "8.x"), mock=True)["transformers"]) >= Version("5.2")


def test_the_cuda_build_is_an_exception_only_where_it_was_used():
    stack = resolve_stack("verl", "8.x", arch="x86_64")
    key = "mock-wheel torch 2.9.0+cpu py3.11 x86_64"
    assert "torch" in dict(mock_exceptions(stack, {key: {"substituted": True}}))
    assert "torch" not in dict(mock_exceptions(stack, {key: {"file": "torch.whl", "sha256": "0" * 64}}))
