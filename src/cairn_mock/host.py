"""The files and environment of a pretend Ascend host, in a folder that lives as long as the run."""

from __future__ import annotations

import contextlib
import json
import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from cairn_mock import guard
from cairn_mock.spec import MockError, Spec

# Ray puts 75 bytes below this folder for a socket, whose path holds 107, and hands some paths to a shell unquoted.
_PLAIN_PATH = re.compile(r"[A-Za-z0-9_./-]+")
_LONGEST_PARENT = 12

# A driver older than 25.3.rc1 makes verl send weights through shared memory, not through device handles.
_DRIVER = "25.2.0"
_NPU_SMI = """#!/bin/sh
case " $* " in
*" board "*) printf '\\t%s\\n' 'Product Name : mock' 'Software Version : {driver}' ;;
*" -l "*) printf '\\t%s\\n' 'Total Count : {devices}' ;;
*) echo "npu-smi {driver} (Cairn's stand-in): {devices} mock devices, all on the CPU" ;;
esac
"""

_OFFLINE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "WANDB_MODE": "disabled",
}
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_ADDRESS": "local", "GLOO_SOCKET_IFNAME": "lo"}
_ON_A_CPU = {
    "OMP_NUM_THREADS": "1",  # also makes sums, and so the metrics, repeat exactly
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TQ_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",  # the fork server must stay at one thread
    "TORCHDYNAMO_DISABLE": "1",
    "CUDA_VISIBLE_DEVICES": "",  # a GPU in this machine must not be taken for the device
    "RAY_enable_pipe_based_agent_to_parent_health_check": "1",  # a forked agent is not the raylet's child
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_worker_niceness": "0",  # at Ray's 15, a run on a busy machine barely moves
    "RAY_memory_monitor_refresh_ms": "0",  # Ray would kill workers for memory that other programs use
    "RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": str(200 << 20),
    "RAY_DISABLE_DOCKER_CPU_WARNING": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "HYDRA_FULL_ERROR": "1",
}
_MOST_THREADS = 8
_REAL_HOST_ONLY = ("ASCEND_RT_VISIBLE_DEVICES", "NPU_VISIBLE_DEVICES", "TORCH_DEVICE_BACKEND_AUTOLOAD")


@dataclass(frozen=True)
class Host:
    folder: Path
    python: str
    env: dict[str, str]


@contextlib.contextmanager
def pretend_host(spec: Spec) -> Iterator[Host]:
    _refuse_real_device_stack()
    parent = tempfile.gettempdir()
    if len(parent) > _LONGEST_PARENT or not _PLAIN_PATH.fullmatch(parent):
        parent = "/tmp"
    folder = Path(tempfile.mkdtemp(prefix="cairn-", dir=parent))
    try:
        _write_files(folder, spec)
        python = _plain_python(folder)
        yield Host(folder, python, _environment(folder, python, spec))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _refuse_real_device_stack() -> None:
    for name in ("torch-npu", "vllm"):
        with contextlib.suppress(metadata.PackageNotFoundError):
            found = metadata.distribution(name)
            if found.read_text("INSTALLER") != __package__:
                raise MockError(
                    f"the real {name} {found.version} is installed here, and the mock device never replaces it; "
                    "use the mock image or the local mock environment"
                )


def _write_files(folder: Path, spec: Spec) -> None:
    files = {
        guard.MARKER: "",
        "bin/npu-smi": _NPU_SMI.format(driver=_DRIVER, devices=spec.devices),
        f"cann/{platform.machine()}-linux/ascend_toolkit_install.info": f"version={spec.versions['cann']}\n",
        # Without this file Ray asks cloud metadata addresses, even with usage statistics off.
        "home/ray_bootstrap_config.yaml": "{}\n",
        "bin/vllm": '#!/bin/sh\nexec python -m cairn_mock.servers.vllm "$@"\n',
    }
    for name in ("torch-npu", "vllm"):
        version = spec.versions[name]
        info = f"site/{name.replace('-', '_')}-{version}.dist-info"
        files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        files[f"{info}/INSTALLER"] = str(__package__)
        if name == "torch-npu":  # how `import torch` finds its device plug-ins
            files[f"{info}/entry_points.txt"] = "[torch.backends]\ntorch_npu = torch_npu:_autoload\n"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    for program in (folder / "bin").iterdir():
        program.chmod(0o755)
    package = Path(__file__).resolve().parent
    (folder / "site/cairn_mock").symlink_to(package)
    (folder / "standins").mkdir()
    for entry in (package / "standins").iterdir():
        (folder / "standins" / entry.name).symlink_to(entry)
    # slime preloads this library to offload a trainer. One that is loaded anyway changes nothing.
    (folder / "standins/torch_memory_saver_hook_mode_preload.abi3.so").symlink_to(_loaded_library())


def _loaded_library() -> str:
    return next(word for word in Path("/proc/self/maps").read_text().split() if re.search(r"/libm[.-][^/]*so", word))


def _plain_python(folder: Path) -> str:
    """This interpreter, under a path that survives Ray's shell command for workers."""
    executable = Path(sys.executable)
    if _PLAIN_PATH.fullmatch(sys.executable) or not executable.is_relative_to(sys.prefix):
        return sys.executable
    (folder / "env").symlink_to(sys.prefix)
    return str(folder / "env" / executable.relative_to(sys.prefix))


def _environment(folder: Path, python: str, spec: Spec) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name not in _REAL_HOST_ONLY}
    env |= _OFFLINE | _ON_A_CPU | ({} if spec.multi_node else _LOOPBACK)
    env |= {
        guard.HOST_VARIABLE: str(folder),
        "ASCEND_HOME_PATH": str(folder / "cann"),
        # Placement groups reserve CPUs that their workers never use, so Ray is told of more than exist.
        "RAY_OVERRIDE_RESOURCES": json.dumps({"CPU": 8 * spec.devices + 32}),
        "HOME": str(folder / "home"),
        "HF_DATASETS_CACHE": str(folder / "datasets"),
        "RAY_TMPDIR": str(folder),
        "TMPDIR": str(folder),
        "PATH": _prepend("PATH", folder / "bin", Path(python).parent),
        "PYTHONPATH": _prepend("PYTHONPATH", folder / "standins", folder / "site"),
    }
    if spec.real_inputs:  # trainer and engine take turns, so each may use its share of all cores
        threads = str(min(max(len(os.sched_getaffinity(0)) // spec.devices, 1), _MOST_THREADS))
        env |= {"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads, "OMP_WAIT_POLICY": "PASSIVE"}
    env.setdefault("USER", "cairn")  # torch asks for a name, and the uid may have no passwd entry
    return env


def _prepend(variable: str, *folders: Path) -> str:
    return os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(variable)]))
