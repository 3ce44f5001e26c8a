import os
import shutil
import subprocess

import pytest

from cairn.importing import import_script

NEEDED = "actor_rollout_ref.model.path=Qwen/Qwen3-8B data.train_files=/data/gsm8k/train.parquet"
STAND_INS = {
    # Notes its words, and passes for a machine with torch_npu.
    "python3": 'case "$1" in -c) exit 0 ;; esac\nprintf "%s\\0" "$@" > "$ARGV"',
    "ray": 'while [ $# -gt 0 ]; do shift; if [ "$1" = -- ]; then shift; exec "$@"; fi; done',
    "nvidia-smi": "exit 127",
    "npu-smi": "exit 0",
    "pkill": "exit 0",
    "bc": "read -r sum; echo $(($sum))",
}
HARMLESS = "awk basename bash cat cut date dirname env expr grep head nohup readlink realpath sed seq tee tr wc"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(text, name="run.sh"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return call


@pytest.fixture
def verl(write):
    """Imports a script of `before`, and then a launch with a model, data and `words`."""

    def call(words="", before="", **options):
        launch = f"python3 -m verl.trainer.main_ppo {NEEDED} actor_rollout_ref.rollout.name=vllm {words}\n"
        return import_script(write(f"{before}\n{launch}" if before else launch), **options)

    return call


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    """The only folder on PATH while bash runs a test's script."""
    folder = tmp_path_factory.mktemp("bin")
    for name, body in STAND_INS.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    for name in HARMLESS.split():
        (folder / name).symlink_to(shutil.which(name))
    return folder


@pytest.fixture
def bash(stand_ins, tmp_path):
    """The words that bash itself passes to python3."""

    def call(script, env=None, arguments=()):
        own = {"PATH": str(stand_ins), "ARGV": str(tmp_path / "argv"), "HOME": os.environ["HOME"], "LC_ALL": "C.UTF-8"}
        (tmp_path / "argv").unlink(missing_ok=True)
        command = [stand_ins / "bash", script, *arguments]
        done = subprocess.run(command, env=own | (env or {}), capture_output=True, stdin=subprocess.DEVNULL, timeout=20)
        assert (tmp_path / "argv").exists(), done.stderr
        return (tmp_path / "argv").read_text().split("\0")[:-1]

    return call
