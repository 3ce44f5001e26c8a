"""Stand-in Ascend hosts: a root folder with device nodes, the driver's files, and tools that print the known forms."""

import fcntl
import json
import os
import struct

import pytest

RULE = "+===========================+===============+====================================================+"
RECIPE = """\
version: 1
stack: {trainer: verl, cann: 8.x}
hardware: {chip: a2, nodes: 1, devices: 2}
model: Qwen/Qwen2.5-0.5B
data: {train: gsm8k, val: gsm8k}
settings:
  algorithm.adv_estimator: grpo
  data.train_batch_size: 16
  actor_rollout_ref.actor.ppo_mini_batch_size: 16
  actor_rollout_ref.actor.use_dynamic_bsz: true
  actor_rollout_ref.rollout: {name: vllm, n: 4, tensor_model_parallel_size: 1, max_model_len: 1024}
  trainer.logger: [console]
  trainer.total_training_steps: 2
"""
NPU_SMI = """#!/bin/sh
here=$(dirname "$0")/../Ascend/driver/lib64
case "$*" in
  info) cat "$here/info.txt" ;;
  "info -t board -i "*) cat "$here/board.txt" ;;
  *) exit 215 ;;
esac
"""
HCCN_TOOL = """#!/bin/sh
here=$(dirname "$0")
cat "$here/hccn$3.$2" 2>/dev/null && exit
case "$3" in
  -link) echo "link status: UP" ;;
  -net_health) echo "net health status: Success" ;;
  -ip) printf 'ipaddr:192.0.2.%s\\nnetmask:255.255.255.0\\n' "$((NUMBER * 20 + $2))" ;;
  -tls) echo "dev_id:$2, tls switch[0](0:disable, 1:enable), tls alarm time threshold[60]days" ;;
  -ping) printf 'device %s PING %s\\n3 packets transmitted, 3 received, 0.00%% packet loss\\n' "$2" "$6" ;;
esac
"""


def npu_smi_table(chip, ids, name=None, health=None, used=None, processes=None):
    name = name or {"a2": "910B3", "a3": "Ascend910"}[chip]
    lines = [
        "| npu-smi 25.5.0                   Version: 25.5.0                                               |",
        "| NPU   Name                | Health        | Power(W)    Temp(C)           Hugepages-Usage(page)|",
        f"| Chip  {'Phy-ID' * (chip == 'a3'):<20}| Bus-Id        | AICore(%)   Memory-Usage(MB)  HBM-Usage(MB) |",
        RULE,
    ]
    place = {number: divmod(number, 2) if chip == "a3" else (number, 0) for number in ids}
    for number, (card, index) in place.items():
        state, memory = (health or {}).get(number, "OK"), (used or {}).get(number, 3416)
        lines += [
            f"| {card:<6}{name:<20}| {state:<14}| {'-' if index else 88.2:<12}36     0    / 0   |",
            f"| {index:<6}{number if chip == 'a3' else '':<20}| 0000:{number:02X}:00.0  | 0           0    / 0"
            f"          {memory:<5}/ 65536         |",
            RULE,
        ]
    lines += [
        "| NPU     Chip              | Process id    | Process name             | Process memory(MB)      |",
        RULE,
    ]
    for number, (card, index) in place.items():
        if process := (processes or {}).get(number):
            lines.append(f"| {card:<8}{index:<18}| {process[0]:<14}| {process[1]:<25}| 13330                   |")
        else:
            lines.append(f"| No running processes found in NPU {card:<61}|")
    return "\n".join(lines) + "\n"


class StandInHost:
    def __init__(self, root, chip="a2", ids=None, number=1):
        self.root, self.chip = root, chip
        self.ids = list(range(16 if chip == "a3" else 8) if ids is None else ids)
        self.env = {"CAIRN_HOST_ROOT": str(root)}
        (root / "dev/shm").mkdir(parents=True)
        for name in [*(f"davinci{n}" for n in self.ids), "davinci_manager", "devmm_svm", "hisi_hdc"]:
            (root / "dev" / name).symlink_to("/dev/null")
        self.write("usr/local/dcmi/libdcmi.so", "")
        self.write("usr/local/Ascend/driver/lib64/driver/libascend_hal.so", "")
        self.write("etc/ascend_install.info", "Driver_Install_Path_Param=/usr/local/Ascend\n")
        self.program("usr/local/bin/npu-smi", NPU_SMI)
        self.program("usr/local/Ascend/driver/tools/hccn_tool", HCCN_TOOL.replace("NUMBER", str(number)))
        self.interfaces(f"docker0 172.17.0.1/16,bond{number} 127.0.7.{number}/24", default=f"bond{number}")
        self.versions("25.5.0", "7.8.0.5.216")
        self.machine(cpus=192, memory_gib=1500)
        self.show()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def program(self, name, text):
        self.write(name, text).chmod(0o755)

    def show(self, **table):
        self.write("usr/local/Ascend/driver/lib64/info.txt", npu_smi_table(self.chip, self.ids, **table))

    def versions(self, driver, firmware, compatibility="OK"):
        info = f"Version={driver}\ncompatible_version_fw=[7.0.0,7.8.99]\npackage_version={driver}\n"
        self.write("usr/local/Ascend/driver/version.info", info)
        self.write("usr/local/Ascend/firmware/version.info", f"Version={firmware}\n")
        board = {"NPU ID": 0, "Serial Number": "2102315SERIAL", "Software Version": driver}
        board |= {"Firmware Version": firmware, "Compatibility": compatibility, "PCIe Bus Info": "0000:C1:00.0"}
        self.write("usr/local/Ascend/driver/lib64/board.txt", "".join(f"\t{k:<31}: {v}\n" for k, v in board.items()))

    def machine(self, cpus, memory_gib):
        self.write("proc/cpuinfo", "".join(f"processor\t: {n}\n\n" for n in range(cpus)))
        self.write("proc/meminfo", f"MemTotal: {memory_gib << 20} kB\nMemAvailable: {memory_gib << 20} kB\n")

    def interfaces(self, listed, default):
        pairs = (entry.split() for entry in listed.split(","))
        rows = "".join(
            f"2: {name}    inet {address} scope global {name}\\\\  valid_lft forever\n" for name, address in pairs
        )
        route = f"echo default via 127.0.0.1 dev {default}"
        self.program("usr/sbin/ip", f'#!/bin/sh\ncase "$*" in *route*) {route};; *) cat <<END\n{rows}END\n;; esac\n')

    def free_space(self, gib):
        """The returned environment has a `df` that reports this much."""
        self.program("bin/df", f"#!/bin/sh\necho heading; echo disk 0 0 {int(gib * 2**20)} 0% /\n")
        return {**self.env, "PATH": f"{self.root / 'bin'}:{os.environ['PATH']}"}


@pytest.fixture
def table():
    return npu_smi_table


@pytest.fixture
def make_host(tmp_path, monkeypatch):
    """The first host that it makes is also this process's own."""
    made = []
    for name in ("ASCEND_VISIBLE_DEVICES", "ASCEND_RT_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)

    def make(chip="a2", ids=None):
        made.append(StandInHost(tmp_path / f"host {len(made)}", chip, ids, len(made) + 1))
        monkeypatch.setenv("CAIRN_HOST_ROOT", str(made[0].root))
        return made[-1]

    return make


@pytest.fixture
def host(make_host):
    return make_host()


def safetensors(size=64):
    header = json.dumps({"__metadata__": {}, "w": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(size)


@pytest.fixture
def recipe_file(tmp_path):
    """A two-device recipe, whose weights and data lie whole under `tmp_path/data`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from cairn.recipe import model_config

    weights, shards = (
        tmp_path / "data/weights/Qwen/Qwen2.5-0.5B",
        [f"model-0000{n}-of-00002.safetensors" for n in (1, 2)],
    )
    weights.mkdir(parents=True)
    (weights / "config.json").write_text(json.dumps(model_config("Qwen/Qwen2.5-0.5B")))
    (weights / "tokenizer.json").write_text("{}")
    (weights / "model.safetensors.index.json").write_text(
        json.dumps({"weight_map": dict(zip("ab", shards, strict=True))})
    )
    for shard in shards:
        (weights / shard).write_bytes(safetensors())
    (tmp_path / "data/gsm8k").mkdir()
    row = {"data_source": "openai/gsm8k", "prompt": [{"role": "user", "content": "1+1?"}], "ability": "math"}
    row |= {"reward_model": {"style": "rule", "ground_truth": "2"}, "extra_info": {"index": 0}}
    for split in ("train", "test"):
        pq.write_table(pa.Table.from_pylist([row] * 64), tmp_path / f"data/gsm8k/{split}.parquet")
    (tmp_path / "small.yaml").write_text(RECIPE)
    return tmp_path / "small.yaml"


class Runs:
    """Reserves as `run` does, holding each run's lock until `end`."""

    def __init__(self, recipe_file):
        self.recipe_file, self.locks = recipe_file, {}

    def reserve(self, name, overrides=None, **options):
        from cairn.host import reserve
        from cairn.recipe import Overrides, load_recipe
        from cairn.stack import resolve_stack

        owner = self.recipe_file.parent / name
        owner.mkdir(exist_ok=True)
        if name not in self.locks:
            self.locks[name] = (owner / ".supervisor").open("a")
            fcntl.flock(self.locks[name], fcntl.LOCK_EX)
        recipe = load_recipe(self.recipe_file, Overrides(**(overrides or {})))
        return reserve(recipe, resolve_stack(recipe.trainer, recipe.cann, recipe.chip), owner=owner, **options)

    def local(self, name, device_ids=None, **overrides):
        return self.reserve(name, overrides, device_ids=device_ids, local=True)[0]

    def end(self, name):
        self.locks.pop(name).close()


@pytest.fixture
def runs(recipe_file):
    made = Runs(recipe_file)
    yield made
    for name in list(made.locks):
        made.end(name)
