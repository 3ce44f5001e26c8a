"""Writes tiny wheels. It is also the build backend of the tiny source trees, where it reads project.json."""

import json
import os
import zipfile
from pathlib import Path


def write_wheel(target, name, version, files, requires=(), entry_points=""):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    files = {
        **files,
        f"{info}/METADATA": f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": entry_points,
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in (*files, f"{info}/RECORD"))
    with zipfile.ZipFile(target, "w") as archive:
        for path, content in files.items():
            archive.writestr(zipfile.ZipInfo(path), content)


def wheel_name(name, version):
    return f"{name.replace('-', '_')}-{version}-py3-none-any.whl"


def _build(folder, files):
    project = json.loads(Path("project.json").read_text())
    name, version = project["name"], project["version"]
    if device := os.environ.get("VLLM_TARGET_DEVICE"):
        version += f"+{device}"
    files[f"{name.replace('-', '_')}_soc.py"] = f"SOC = {os.environ.get('SOC_VERSION')!r}\n"
    write_wheel(Path(folder, wheel_name(name, version)), name, version, files, (), project.get("entry_points", ""))
    return wheel_name(name, version)


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    return _build(wheel_directory, {str(path): path.read_text() for path in sorted(Path().glob("*/**/*.py"))})


def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    return _build(wheel_directory, {f"{Path.cwd().name}.pth": f"{Path.cwd()}\n"})
