import hashlib
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pytest_mangekyo import digest, near
from pytest_mangekyo.measure import chunks, tolerance

FLOATS = (np.float16, np.float32, np.float64)


def why(actual, expected):
    return "\n".join(expected._explanation(actual))


@given(st.sampled_from(FLOATS), st.floats(-1e4, 1e4), st.integers(1, 40), st.sampled_from([-np.inf, np.inf]))
def test_ulp_counts_representable_values_even_across_zero(dtype, start, steps, direction):
    moved = expected = np.array([start], dtype)
    for _ in range(steps):
        moved = np.nextafter(moved, dtype(direction))
    assert moved == near(expected, ulp=steps)
    assert moved != near(expected, ulp=steps - 1)


def test_ulp_is_in_the_actual_type_when_the_reference_is_wider():
    assert np.float32([0.1]) == near([0.1], ulp=0)
    assert np.float32([0.1]) != near([0.1000001], ulp=1)


def test_rtol_and_atol_add_up_and_may_be_arrays():
    assert np.array([101.5]) == near([100], rtol=0.01, atol=0.5)
    assert np.array([101.6]) != near([100], rtol=0.01, atol=0.5)
    assert np.array([1.0, 5.0]) == near(0, atol=[1, 5])
    assert np.array([5.0, 1.0]) != near(0, atol=[1, 5])


@pytest.mark.parametrize(("actual", "expected"), [(np.nan, 1), (1, np.nan), (np.nan, np.nan)])
def test_nan_never_passes_not_even_as_an_outlier(actual, expected):
    loose = near([expected, *[1] * 9], atol=1e30, outliers=0.9)
    assert "1 of 10 values are NaN; the first is at [0]" in why(np.array([actual, *[1.0] * 9]), loose)


def test_an_infinity_is_near_only_to_itself():
    largest = np.finfo(np.float32).max
    assert np.float32([np.inf]) == near([np.inf], ulp=0)
    assert np.float32([np.inf]) != near([largest], ulp=4)
    assert np.float32([largest]) != near([np.inf], rtol=1)
    assert np.float16([65504]) != near([1e9], ulp=1)
    assert np.float32([-np.inf]) != near([np.inf], rtol=1)


def test_integers_neither_wrap_nor_lose_low_bits():
    assert np.uint8([0]) != near(np.uint8([255]), atol=1)
    assert np.uint64([2**63 + 1]) != near(np.uint64([2**63]), ulp=0)
    assert np.uint32([5]) == near([7], ulp=2)


@given(st.integers(0, 99))
def test_outliers_is_a_share(count):
    actual = (np.arange(100) < count).astype(float)
    assert actual == near(0, atol=0, outliers=count / 100)
    assert count == 0 or actual != near(0, atol=0, outliers=(count - 1) / 100)


def test_a_failure_shows_the_count_the_worst_index_and_both_values():
    actual = np.zeros((3, 4), np.float32)
    actual[0, 1], actual[2, 3] = 1, 7.5
    text = why(actual, near(np.zeros((3, 4)), ulp=0))
    assert "2 of 12 values differ" in text
    assert "[2, 3]: got 7.5, expected 0.0" in text


def test_shapes_must_match_and_hold_something():
    assert "shapes differ" in why(np.zeros((4, 1)), near(np.zeros(4), atol=1))
    assert np.zeros(0) != near(np.zeros(0), atol=1)


@pytest.mark.parametrize("shape", [(0,), (3,), (1, 1)])
def test_a_tolerance_must_fit_the_values(shape):
    with pytest.raises(ValueError, match="atol has shape"):
        assert np.ones(1) == near(2, atol=np.ones(shape))


def test_either_side_lists_and_scalars():
    assert near([1, 2], atol=0) == np.array([1, 2])
    assert [1.0, 2.0] == near([1, 2], atol=0)  # noqa: SIM300
    assert np.float32(3) == near(3.25, atol=0.25)
    assert "got 3.0, expected 4" in why(np.float32(3), near(4, ulp=1))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: near([1]), "no default tolerance"),
        (lambda: near([1], atol=-1), "atol must be finite"),
        (lambda: near([1], rtol=np.nan), "rtol must be finite"),
        (lambda: near([1], ulp=1, outliers=1), "share"),
        (lambda: near(["a"], ulp=1), "real numbers"),
        (lambda: object() == near(0, ulp=1), "such as result.y"),
        (lambda: bool(near([1], ulp=1)), "not a check by itself"),
        (lambda: np.zeros(1, [("x", "f4")]) == near([0], ulp=1), "one field at a time"),
        (lambda: digest([]), "empty"),
    ],
)
def test_misuse_is_an_error(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_digest_is_of_the_values_whatever_their_layout():
    values = np.arange(6, dtype="<u4").reshape(2, 3)
    expected = hashlib.sha256(b"".join(n.to_bytes(4, "little") for n in range(6))).hexdigest()
    assert digest(values) == digest(np.asfortranarray(values)) == digest(values.astype(">u4")) == expected


def test_digest_ignores_padding():
    padded = np.dtype({"names": ["a"], "formats": ["u1"], "itemsize": 4})
    assert digest(np.frombuffer(b"\1abc", padded)) == digest(np.frombuffer(b"\1xyz", padded))


WIDE = st.integers(-3, 3).flatmap(
    lambda off: st.sampled_from([sign * 2**power + off for sign in (1, -1) for power in (0, 53, 54, 62, 63, 64, 80)])
)


def spellings(number):
    """Every way to give it, beside a small integer, with the value that each then has."""
    yield [number, 1], number
    yield [number, 1.0], number
    yield np.array([number, 1], object), number
    yield np.float64([number, 1]), int(float(number))
    for dtype in (np.int64, np.uint64):
        if np.iinfo(dtype).min <= number <= np.iinfo(dtype).max:
            yield np.array([number, 1], dtype), number
            yield [dtype(number), np.int8(1)], number


@given(WIDE, st.one_of(WIDE, st.integers(-2, 2)))
def test_every_mix_of_wide_integers_and_floats_is_exact(number, off):
    for actual, got in spellings(number):
        for expected, wanted in spellings(number + off):
            distance = abs(got - wanted)
            assert actual == near(expected, atol=distance)
            assert not distance or actual != near(expected, atol=distance - 1)
            if not isinstance(actual[1], float):
                assert (actual == near(expected, ulp=1)) == (distance <= 1)


def test_wide_integers_among_fractions_infinities_and_nan():
    assert near([2**63 + 1, 0.75], ulp=1) != [2**63 + 1, 0.5]
    assert near([2**63 + 1, 0.75, np.inf], atol=0.25) == [2**63 + 1, 0.5, np.inf]
    assert np.float64([np.inf]) != near([10**400], rtol=1)
    assert np.float64([np.finfo(float).max]) != near([10**400], ulp=1)
    assert "1 of 2 values are NaN" in why([2**64, np.nan], near([2**64, 1], atol=1))
    assert "got 9007199254740993, expected 9007199254740992.0 (off by 1)" in why(
        np.int64([2**53 + 1]), near([2.0**53], atol=0)
    )


DTYPES = st.sampled_from(["f2", "f4", "f8", ">f4", "u1", "i4", "i8", "u8", "?"])
BOUNDS = st.dictionaries(
    st.sampled_from(["ulp", "rtol", "atol"]),
    st.one_of(st.sampled_from([0, 1e-3, 1, 2**24, 1e300]), arrays("f4", (3, 1), elements=st.floats(0, 4, width=32))),
    min_size=1,
)


@given(arrays(DTYPES, (3, 5)), arrays(DTYPES, (3, 5)), arrays(bool, (3, 5)), BOUNDS, st.integers(1, 7))
def test_neither_the_quick_look_nor_the_chunks_change_an_answer(actual, other, is_same, bounds, length):
    expected = near(np.where(is_same, actual, other), **bounds)
    with mock.patch.object(chunks, "LENGTH", length):
        quick = why(actual, expected)
    with mock.patch.object(tolerance, "_are_plainly_near", lambda values, *_: np.zeros(values.shape, bool)):
        assert quick == why(actual, expected)


def test_steps_between_the_largest_float_and_minus_zero_do_not_wrap():
    assert np.float32([np.finfo(np.float32).max]) != near(np.float32([-0.0]), ulp=2**24)


@pytest.mark.parametrize("order", "CF")
def test_a_failure_is_accounted_over_all_chunks(order):
    actual = np.zeros((4, chunks.LENGTH + 1), np.float32, order)
    actual[0, 5], actual[2, -1], actual[3, 0] = 1, 3, 3
    assert why(actual, near(0, atol=0.5)).splitlines()[1:] == [
        f"3 of {actual.size} values differ (0.002%); none may",
        f"the worst is at [2, {chunks.LENGTH}]: got 3.0, expected 0 (off by 3)",
    ]
    assert np.array_equal(near(0, atol=0.5)._wrong_values(actual)[2], actual > 0)
    actual[1, 7] = actual[3, 2] = np.nan
    assert f"2 of {actual.size} values are NaN; the first is at [1, 7]" in why(actual, near(0, atol=0.5))


@pytest.mark.parametrize(
    "use",
    [
        lambda values: values == near(values, ulp=1),
        lambda values: values == near(values, rtol=1e-6, atol=values),
        lambda values: values != near(values.T, ulp=0, atol=0),
        lambda values: digest(values.T) != digest(values),
    ],
)
def test_large_arrays_need_no_memory_of_their_size(use):
    values = np.random.default_rng(0).random((2048, 2048), np.float32)
    tracemalloc.start()
    try:
        assert use(values)
        assert tracemalloc.get_traced_memory()[1] < values.nbytes / 2
    finally:
        tracemalloc.stop()


@given(arrays(st.sampled_from(["u1", "<i4", "f8", "u1,3<u2"]).map(np.dtype), (3, 4)), st.integers(1, 13))
def test_digest_is_the_same_in_any_chunks(values, length):
    with mock.patch.object(chunks, "LENGTH", length):
        assert digest(values.T) == hashlib.sha256(values.T.tobytes()).hexdigest()
