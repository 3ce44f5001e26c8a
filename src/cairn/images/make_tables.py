"""Makes the tables of a stack's vLLM and transformers, from the packages of its lock."""

from __future__ import annotations

import ast
import json
import os
import re
import subprocess
import zipfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.version import Version

from cairn.files import write_atomically
from cairn.findings import CairnError, error
from cairn.images import environment, index, store, web
from cairn.images.build import require_current_lock
from cairn.images.declared import wheel_modules
from cairn.images.import_names import usual_name
from cairn.images.layers import ImageLayer, plan_build
from cairn.images.lock import digest_of, load_lock
from cairn.images.make_lock import every_package
from cairn.stack import Stack
from cairn.stack.package_tables import IMPORTS_TABLE, table_path
from cairn.terminal import working

TABLE_VERSION = 1
_SCRIPTS = Path(__file__).parent / "scripts"
# These need CANN or a compiler, and no validation imports them.
_DEVICE_PACKAGES = ("torch-npu", "triton-ascend", "arctic-inference")


def engine_environment(stack: Stack) -> Path:
    """Return the Python of the stack's mock environment with the real vLLM and vllm-ascend on top."""
    mock, real = plan_build(stack, mock=True), plan_build(stack, mock=False, stand_in=True)
    require_current_lock(mock)
    held = {each.name for layer in mock.layers for p in layer.packages for each in (p, *p.substitutes)}
    wanted = {package.name: package for layer in real.layers for package in layer.packages}
    packages = tuple(package for name, package in wanted.items() if name not in {*held, *_DEVICE_PACKAGES})
    env = next(component.env for component in stack.components if component.name == "vllm")
    files = {name: data for name, data in mock.layers[-1].files.items() if name.startswith("common/")}
    files |= {"layer.json": json.dumps({"env": env, "only": []}).encode(), "smoke.py": b"import vllm_ascend\n"}
    engine = ImageLayer("engine", digest_of([package.to_json() for package in packages]), files, packages, ())
    # With no components, vLLM's sdist is installed as any other.
    plan = replace(mock, layers=(*mock.layers[:-1], engine), stack=replace(stack, components=()))
    return environment.install(plan)


def engine_variables() -> dict[str, str]:
    """Return the variables under which the real engine imports with no device, and talks to nobody."""
    own = {"PYTHONPATH": str(_SCRIPTS / "npu_stand_in"), "TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}
    own |= {"VLLM_HOST_IP": "127.0.0.1", "VLLM_NO_USAGE_STATS": "1", "HF_HUB_OFFLINE": "1"}
    return {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "VLLM_"))} | own


def _vllm_table(stack: Stack) -> dict[str, Any]:
    python = engine_environment(stack)
    with working(f"Asking vLLM {stack.versions['vllm']}"), store.scratch() as folder:
        command = [python, _SCRIPTS / "vllm_table.py", folder / "table.json"]
        answer = subprocess.run(command, env=engine_variables(), cwd=folder, capture_output=True, text=True)
        if answer.returncode:
            message = f"vLLM {stack.versions['vllm']} does not import without a device."
            raise CairnError(error("build-failed", message, stack.id, evidence=answer.stderr.splitlines()[-15:]))
        return {"vllm-ascend": stack.versions["vllm-ascend"], **json.loads((folder / "table.json").read_text())}


def _transformers_table(stack: Stack) -> dict[str, Any]:
    """Read the model types from the wheel, whose code is parsed and never run."""
    package = next(package for package in load_lock(stack).packages if package.name == "transformers")
    with zipfile.ZipFile(store.fetch_all([index.download_of(package)])[0]) as wheel:
        sources = [
            name for name in wheel.namelist() if re.search(r"/auto/(configuration_auto|auto_mappings)\.py", name)
        ]
        pairs = {
            (node.elts[0].value, node.elts[1].value)
            for name in sources
            for node in ast.walk(ast.parse(wheel.read(name)))
            if isinstance(node, ast.Tuple) and len(node.elts) == 2
            if isinstance(node.elts[0], ast.Constant) and isinstance(node.elts[1], ast.Constant)
        }
        models = [name for name in wheel.namelist() if re.fullmatch(r"transformers/models/\w+/modeling_\w+\.py", name)]
        adaptable = {name.split("/")[2] for name in models if b"_supports_attention_backend = True" in wheel.read(name)}
    types = sorted({str(model_type) for model_type, name in pairs if str(name).endswith("Config")})
    return {"model_types": types, "run_in_vllm": [name for name in types if name.replace("-", "_") in adaptable]}


def _text(table: Mapping[str, Any]) -> str:
    def block(key: str, value: Any) -> str:
        lines = [json.dumps(item, separators=(",", ":")) for item in (value if key == "flags" else [value])]
        return "[\n" + ",\n".join(lines) + "\n]" if key == "flags" else lines[0]

    return "{\n" + ",\n".join(f'"{key}":{block(key, value)}' for key, value in table.items()) + "\n}\n"


@store.in_use()
def update_tables(stacks: Sequence[Stack], *, write: bool) -> dict[str, bool]:
    """Make the tables of these stacks, and tell for each whether it changed."""
    changed: dict[str, bool] = {}
    for stack in stacks:
        # A patched vLLM has no published file to ask.
        has_engine = not any(component.name == "vllm" and component.patches for component in stack.components)
        for package, make in (("transformers", _transformers_table), ("vllm", _vllm_table)):
            name = f"{package} {stack.versions.get(package)}"
            if package in stack.versions and name not in changed and (has_engine or package != "vllm"):
                text, path = _text({"version": TABLE_VERSION, **make(stack)}), table_path(stack, package)
                changed[name] = not path.is_file() or path.read_text() != text
                if changed[name] and write:
                    path = stack.folder / "tables" / path.name
                    path.parent.mkdir(exist_ok=True)
                    write_atomically(path, text)
    return changed


@store.in_use()
def update_imports(stacks: Sequence[Stack], *, write: bool) -> bool:
    """Make the table of the locked packages that are not imported by their own name, and tell whether it changed."""
    wheels = [each for stack in stacks for each in every_package(load_lock(stack)) if each.is_wheel]
    newest = {package.name: package for package in sorted(wheels, key=lambda package: Version(package.version))}
    with working(f"Reading {len(newest)} wheels"), ThreadPoolExecutor(web.PARALLEL) as pool:
        found = dict(sorted(zip(newest, pool.map(wheel_modules, newest.values()), strict=True)))
    lines = [f'"{name}":{json.dumps(names)}' for name, names in found.items() if names != [usual_name(name)]]
    text = f'{{"version":{TABLE_VERSION},"imports":{{\n' + ",\n".join(lines) + "\n}}\n"
    if (changed := IMPORTS_TABLE.read_text() != text) and write:
        write_atomically(IMPORTS_TABLE, text)
    return changed
