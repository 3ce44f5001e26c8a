from itertools import pairwise

import pytest

from cairn.versions import at_least, version_order


@pytest.mark.parametrize(
    "versions",
    [
        "8.3.RC1 8.3.rc2 8.3.0 8.5.1 8.10.0 9.0.0",
        "24.1.rc3.7 24.1.1 25.0.rc1.1 25.3.RC1 25.3.rc1.2 25.5.t3.b001 25.5 25.5.1 25.10.0 26.0.rc1",
    ],
    ids=["CANN", "drivers"],
)
def test_versions_sort_as_huawei_numbers_them(versions):
    assert all(version_order(older) < version_order(newer) for older, newer in pairwise(versions.split()))


def test_a_missing_part_is_zero():
    assert version_order("25.5") == version_order("25.5.0")


def test_a_release_candidate_counts_as_its_release():
    assert [at_least(version, "0.11.0") for version in ("0.10.2", "0.11.0rc1", "0.12")] == [False, True, True]
