"""A stack of tiny packages under the real names, which the real Dockerfiles and smoke tests accept."""

import copy
import io
import json
import tarfile
from pathlib import Path

import uv
import yaml

from . import backend

HOST = "https://git.invalid"  # what the matrix names; a mirror leads from it to the git server
TORCH = """
class _Ones:
    def __matmul__(self, other): return self
    def item(self): return 2
def ones(size): return _Ones()
def compiled_with_cxx11_abi(): return False
"""
PLUG_IN = "[vllm.platform_plugins]\nascend = vllm_ascend:register\n"
PATCH = "--- a/mindspeed/megatron_adaptor.py\n+++ b/mindspeed/megatron_adaptor.py\n@@ -1 +1 @@\n-{}\n+DEVICE = 'npu'\n"


def source_tree(name, version, files, **project):
    return {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": Path(backend.__file__).read_text(),
        "project.json": json.dumps({"name": name, "version": version, **project}),
        **files,
    }


def publish(index, name, version, files=None, requires=(), entry_points="", on="simple"):
    wheel, module = io.BytesIO(), name.replace("-", "_")
    files = files or {f"{module}/__init__.py": f"__version__ = {version!r}\n"}
    backend.write_wheel(wheel, name, version, files, requires, entry_points)
    index.add(name, backend.wheel_name(name, version), wheel.getvalue(), on)


def publish_sdist(index, name, version, files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, text in source_tree(name, version, files).items():
            entry = tarfile.TarInfo(f"{name}-{version}/{path}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    index.add(name, f"{name}-{version}.tar.gz", packed.getvalue())


def fill_index(index):
    publish(index, "uv", "1.0", {"uv-1.0.data/scripts/uv": Path(uv.find_uv_bin()).read_bytes()})
    for name in ("numpy", "psutil", "pyarrow", "mbridge", "triton", "nvidia-cublas", "einops"):
        publish(index, name, "1.0")
    publish(index, "torch", "1.0", {"torch/__init__.py": TORCH}, ["triton", "nvidia-cublas"])
    publish(index, "torch", "1.0+cpu", {"torch/__init__.py": TORCH}, on="cpu")
    publish(index, "torch-npu", "1.0", requires=["torch==1.0+cpu; platform_machine == 'x86_64'", "torch==1.0"])
    ray = {"ray/__init__.py": "import sys\ndef main(): print(sys.prefix)\n"}
    ray["ray/job_submission.py"] = "JobSubmissionClient = None\n"
    publish(index, "ray", "1.0", ray, entry_points="[console_scripts]\nray = ray:main\n")
    plug_in = {"vllm_ascend/__init__.py": "def register(): return 'wheel'\n"}
    publish(index, "vllm-ascend", "1.0", plug_in, ["numpy"], PLUG_IN)
    publish(index, "megatron-core", "1.0", {"megatron/core/__init__.py": ""})
    for version in ("1.0", "1.1"):
        publish(index, "verl", version, requires=["pyarrow", "numpy", "ray"])
    publish(index, "verl", "1.2", {"verl/__init__.py": "import a_module_that_is_missing\n"}, ["pyarrow", "ray"])
    publish_sdist(index, "vllm", "1.0", {"vllm/__init__.py": "__version__ = '1.0'\n", "needs.txt": "einops  # why\n"})
    index.files["tool.py"] = b"DOWNLOADED = True\n"


def fill_git(server):
    """Returns the commits, by repository."""
    commits = {"catlass": server.commit("catlass", {"kernel.py": "SUBMODULE = True\n"})}
    files = {"vllm_ascend/__init__.py": "def register(): return 'source'\n"}
    files[".gitmodules"] = '[submodule "c"]\npath = vllm_ascend/catlass\nurl = ../catlass.git\n'
    tree = source_tree("vllm-ascend", "1.0", files, entry_points=PLUG_IN)
    commits["vllm-ascend"] = server.commit("vllm-ascend", tree, {"vllm_ascend/catlass": commits["catlass"]})
    files = {"megatron/core/__init__.py": "", "megatron/training/__init__.py": ""}
    commits["megatron"] = server.commit("megatron", source_tree("megatron-core", "1.0", files))
    files = {"mindspeed/__init__.py": "", "mindspeed/megatron_adaptor.py": "DEVICE = 'cuda'\n"}
    commits["mindspeed"] = server.commit("mindspeed", files)
    patches = {"good.patch": PATCH.format("DEVICE = 'cuda'"), "stale.patch": PATCH.format("DEVICE = 'xpu'")}
    commits["patches"] = server.commit("patches", patches)
    return commits


def tiny_matrix(commits, base):
    layers = {"cann": [], "torch-npu": ["numpy"], "vllm-ascend": [], "megatron": [], "verl": ["psutil", "ray"]}
    mock = {"python": "3.11", "base": "docker.io/library/python:3.11", "debian": "bookworm", "omit": []}
    return {
        "version": 1,
        "archs": ["aarch64", "x86_64"],
        "chips": {"a2": {"tag": "910b", "soc": "ascend910b1"}, "a3": {"tag": "a3", "soc": "ascend910_9391"}},
        "base": base,
        "system": ["patch"],
        "stand_in_system": [],
        "installer": "uv==1.0",
        "indexes": {"cpu": "https://vendor.invalid/cpu"},
        "sdists": [],
        "exclude": {"triton": "It collides."},
        "mock": {**mock, "always": ["ray", "psutil"], "requires": {}},
        "layers": {name: {"requires": requires} for name, requires in layers.items()},
        "components": {
            "torch": {"layer": "torch-npu", "cpu_index": "cpu"},
            "torch-npu": {"layer": "torch-npu"},
            "vllm": {
                "layer": "engine",
                "build": ["a2", "a3"],
                "requires_file": "needs.txt",
                "env": {"VLLM_TARGET_DEVICE": "empty"},
            },
            "vllm-ascend": {
                "layer": "engine",
                "git": f"{HOST}/vllm-ascend.git",
                "build": ["a3"],
                "needs_cann": True,
                "downloads": {"tool.py": "https://vendor.invalid/files/tool.py"},
                "prepare": [["mv", "tool.py", "vllm_ascend"]],
            },
            "megatron-core": {"layer": "megatron", "git": f"{HOST}/megatron.git", "editable": True, "requires": []},
            "mindspeed": {"layer": "megatron", "git": f"{HOST}/mindspeed.git", "path": ".", "requires": []},
            "mbridge": {"layer": "megatron"},
            "verl": {"layer": "trainer"},
        },
        "pins": {},
        "defects": {},
        "stacks": [
            {
                "trainer": "verl",
                "cann": "8.5.1",
                "python": "3.11",
                "evidence": "inferred",
                "source": "the tests",
                "patches_from": {"git": f"{HOST}/patches.git", "commit": commits["patches"]},
                "components": {
                    **dict.fromkeys(("torch", "torch-npu", "vllm", "mbridge", "verl"), "1.0"),
                    "vllm-ascend": {"version": "1.0", "commit": commits["vllm-ascend"]},
                    "megatron-core": {"version": "1.0", "ref": "main", "release": "1.0"},
                    "mindspeed": {
                        "version": "1.0",
                        "commit": commits["mindspeed"],
                        "patches": [{"path": "good.patch"}],
                    },
                },
            }
        ],
    }


class World:
    """A user's own matrix, cache and working folder, with mirrors that lead to the servers and nowhere else."""

    def __init__(self, cairn, index, git, matrix, mirrors=""):
        self.cairn, self.index, self.git, self.matrix = cairn, index, git, copy.deepcopy(matrix)
        self.folder, self.row = cairn.folder, self.matrix["stacks"][0]
        (self.folder / "stacks").mkdir()
        self.env = {
            "CAIRN_STACKS": str(self.folder / "stacks"),
            "CAIRN_CACHE": str(self.folder / "缓存 cache"),
            "UV_CACHE_DIR": str(self.folder / "uv"),
            "CAIRN_INDEX_URL": f"{index.url}/simple",
            "CAIRN_MIRRORS": f"{HOST}={git.url} https://vendor.invalid={index.url} docker.io=off {mirrors}",
            "CAIRN_BUILDER": "commit",
            "CAIRN_REGISTRY": "",
        }
        self.save()

    def save(self):
        (self.folder / "stacks/stacks.yaml").write_text(yaml.safe_dump(self.matrix, sort_keys=False))

    def run(self, *words, expect=0, **env):
        result = self.cairn(*words, "--json", env=self.env | env)
        assert result.returncode == expect, result.output
        assert "cairn/cli/" not in result.stderr  # a build's log may hold a traceback, but never Cairn's own
        return result.json

    def lock(self, *words, arch="x86_64", **options):
        self.save()
        return self.run("lock", "--arch", arch, *words, **options)

    def locked(self, arch="x86_64"):
        return json.loads((self.folder / f"stacks/locks/verl-8.5.1-{arch}.json").read_text())

    def pins(self):
        return json.loads((self.folder / "cairn.lock").read_text())["pins"]
