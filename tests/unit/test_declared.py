import pytest

from pytest_mangekyo.measure.declared import declare

PLAIN = dict(work={"bytes": 1}, scale=1, limit=None, info=None, details=None, curves=None, review=(), preview=None)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"limit": "fp64"}, "limit= is one of fp32, memory, link, not 'fp64'"),
        ({"limit": "fp32"}, "the fp32 limit is in GFLOP/s, and no declared work gives that"),
        ({"curves": {"read": [1, 2]}}, "the curve 'read' must be"),
        ({"curves": {"read": [(1, float("nan"))]}}, "the curve 'read' must be"),
    ],
)
def test_what_cannot_be_stored_is_refused_before_timing(changes, message):
    with pytest.raises(ValueError, match=message):
        declare(**PLAIN | changes)
