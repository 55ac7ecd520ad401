import enum

import numpy as np
import pytest

from pytest_mangekyo.measure.declared import declare
from pytest_mangekyo.measure.rates import rate


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"by": "draw"}, "by= is compute or render, not 'draw'"),
        ({"limit": "fp64"}, "limit= is one of fp32, memory, link, not 'fp64'"),
        ({"limit": "fp32"}, "the fp32 limit is in GFLOP/s, and no declared work gives that"),
        ({"curves": {"read": [1, 2]}}, "the curve 'read' must be"),
        ({"curves": {"read": [(1, float("nan"))]}}, "the curve 'read' must be"),
        ({"curves": [(1, 2)]}, "curves= takes a dict, not a list"),
        ({"info": "tiled"}, "info= takes a dict, not a str"),
        ({"review": True}, "review= takes a reason"),
        ({"unit": "Gbyte/s"}, "unclear whether unit='Gbyte/s' starts with a prefix"),
        ({"unit": "KB/s"}, "unclear whether unit='KB/s' starts with a prefix"),
    ],
)
def test_what_cannot_be_stored_is_refused_before_timing(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        declare({"bytes": 1}, **changes)


@pytest.mark.parametrize(
    ("unit", "factor"),
    [("GRay/s", 1e9), ("Gpix-step/s", 1e9), ("G-iter/s", 1e9), ("TFLOP/s", 1e12), ("GiB/s", 2**30), ("Meshes/s", 1)],
)
def test_a_unit_is_scaled_by_its_prefix_alone(unit, factor):
    assert rate("things", 6 * factor, 2, unit) == (3, unit)
    assert declare({"small_meshes": 1}, unit=unit).unit == unit


def test_what_is_stored_is_whole_and_of_the_types_of_strict_json():
    details = {np.int64(64): np.arange(2000), (8, 8): np.float32("nan"), "dtype": np.float32}
    declared = declare({"bytes": 1}, limit=enum.StrEnum("Limit", "memory").memory, details=details)
    assert declared.details == {"64": list(range(2000)), "(8, 8)": "NaN", "dtype": str(np.float32)}
    assert (type(declared.limit), declared.limit) == (str, "memory")
