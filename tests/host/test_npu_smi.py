import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cairn.host.npu_smi import ChipStatus, Process, parse_chips
from cairn.host.occupancy import format_ids, parse_ids

A2 = """\
+------------------------------------------------------------------------------------------------+
| npu-smi 24.1.1                   Version: 24.1.1                                               |
+---------------------------+---------------+----------------------------------------------------+
| NPU   Name                | Health        | Power(W)    Temp(C)           Hugepages-Usage(page)|
| Chip                      | Bus-Id        | AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)        |
+===========================+===============+====================================================+
| 4     910B4               | OK            | 88.2        30                0    / 0             |
| 0                         | 0000:C1:00.0  | 0           0    / 0          26838/ 32768         |
+===========================+===============+====================================================+
+---------------------------+---------------+----------------------------------------------------+
| NPU     Chip              | Process id    | Process name             | Process memory(MB)      |
+===========================+===============+====================================================+
| 4       0                 | 12345         | python                   | 13330                   |
+===========================+===============+====================================================+
| No running processes found in NPU 1                                                            |
"""
A3 = """\
| NPU   Name                | Health        | Power(W)    Temp(C)           Hugepages-Usage(page)|
| Chip  Phy-ID              | Bus-Id        | AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)        |
+===========================+===============+====================================================+
| 3     Ascend910           | OK            | 178.5       36                0    / 0             |
| 0     6                   | 0000:9D:00.0  | 0           0    / 0          3416 / 65536         |
+------------------------------------------------------------------------------------------------+
| 3     Ascend910           | Alarm         | -           36                0    / 0             |
| 1     7                   | 0000:9F:00.0  | 0           0    / 0          3195 / 65536         |
| NPU     Chip    | Process id    | Process name   | Process memory(MB)  | Process id in container |
| 3       1       | 77            | VLLM Worker    | 120                 | 5                       |
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a2_counts_by_card(line_end):
    expected = ChipStatus(4, 4, 0, "910B4", "OK", 26838, 32768, (Process(12345, "python"),))
    assert parse_chips(A2.replace("\n", line_end)) == [expected]


def test_a3_counts_by_physical_id():
    assert parse_chips(A3) == [
        ChipStatus(6, 3, 0, "Ascend910", "OK", 3416, 65536),
        ChipStatus(7, 3, 1, "Ascend910", "Alarm", 3195, 65536, (Process(77, "VLLM Worker"),)),
    ]


@pytest.mark.parametrize(
    ("family", "names"),
    [
        ("a2", ["910B1", "910B2C", "910B3", "Ascend 910B3", "910B4-1", "A2G3"]),
        ("a3", ["Ascend910", "Ascend910_9392"]),
        (None, ["310P3", "910A", "910B", "910ProB", "Ascend950PR"]),  # 910B alone is of the first generation
    ],
)
def test_families(family, names):
    assert {ChipStatus(0, 0, 0, name, "OK", 0, 0).family for name in names} == {family}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow], max_examples=40)
@given(st.sampled_from(["a2", "a3"]), st.dictionaries(st.integers(0, 15), st.integers(0, 65536)), st.integers(1, 3))
def test_any_table_reads_back_at_any_width(table, chip, used, width):
    text = table(chip, used, used=used, processes={n: (n + 100, "ray") for n in used if n % 3}).replace(
        " ", " " * width
    )
    text = text.replace(f"Process{' ' * width}id", "Process id")
    found = {chip.id: (chip.used_mib, [process.pid for process in chip.processes]) for chip in parse_chips(text)}
    assert found == {number: (memory, [number + 100] * bool(number % 3)) for number, memory in used.items()}


@given(st.integers(0, len(A2)), st.text("|/ \n0123456789:.²NA", max_size=30))
def test_damaged_output_yields_no_chip_of_another_kind(cut, noise):
    assert {chip.family for chip in parse_chips(A2[:cut] + noise + A2[cut:])} <= {"a2", None}


@given(st.sets(st.integers(0, 63)))
def test_ids_read_back(ids):
    assert parse_ids(format_ids(ids)) == sorted(ids)


def test_ids_as_runtimes_write_them():
    assert parse_ids("Ascend910-4,Ascend910-5") == [4, 5]
    assert parse_ids("void") == parse_ids("") == []
