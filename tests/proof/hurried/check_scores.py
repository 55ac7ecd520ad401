"""Tests as people write them. Each docstring is a pattern for what must become of the test's scores."""

import contextlib

import numpy as np
import pytest
from jobs import ADD, CLAMP, CLAMP_FEW, COUNT_DOWN, GROW, SCALE, double, in_place, x

from pytest_mangekyo import digest, near


def test_near(gpu, score):
    """compared"""
    assert score(double(gpu)).y == near(2 * x, ulp=0)


def test_near_of_what_a_helper_computed(gpu, score):
    """compared"""

    def check(values):
        assert near(x, ulp=0) == values.astype(float) / 2

    job = double(gpu)
    check(job.run().y)
    score(job)


def test_digest(gpu, score):
    """compared"""
    assert digest(score(double(gpu)).y) == digest(2 * x)


def test_numpy_testing(gpu, score):
    """read"""
    np.testing.assert_allclose(score(double(gpu)).y, 2 * x)


def test_plain_equality(gpu, score):
    """read"""
    assert (score(double(gpu)).y == 2 * x).all()


def test_differences_that_are_meant(gpu, score):
    """read"""
    y = score(double(gpu)).y
    assert y != near(x, ulp=0)
    assert not y == near(x, ulp=0)  # noqa: SIM201
    with pytest.raises(AssertionError):
        assert y == near(x, ulp=0)


def test_one_of_two_answers(gpu, score):
    """compared"""
    y = score(double(gpu)).y
    assert y == near(x, ulp=0) or y == near(2 * x, ulp=0)


def test_until_it_converges(gpu, score):
    """compared"""
    job = in_place(gpu, ADD, gpu.buffer(x))
    while not job.run().y == near(x + 3, ulp=0):  # noqa: SIM201
        pass
    score(job)


def test_near_of_something_else(gpu, score):
    """read"""
    assert score(double(gpu, limit=7)).y.shape
    assert x == near(x, ulp=0)
    print(x == near(0, ulp=0))


def test_digest_that_is_only_printed(gpu, score):
    """read"""
    print(digest(score(double(gpu)).y))


def test_forgotten_assert(gpu, score):
    """the score is withheld: the last `== near.*` of y at check_scores.py:.* was false.* 4089 of 4096 .*"""
    job = double(gpu, limit=7)
    job.run().y == near(2 * x, ulp=0)  # noqa: B015
    score(job)


def test_forgotten_assert_with_no_score(gpu):
    """the `== near.*` at check_scores.py:.* was false, but has no assert: 4089 of 4096 .*"""
    double(gpu, limit=7).run().y == near(2 * x, ulp=0)  # noqa: B015


def test_a_question_with_no_score(gpu):
    """passed"""
    y = double(gpu).run().y
    y == near(2 * x, ulp=0)  # noqa: B015
    if y == near(x, ulp=0):
        pytest.fail("it did nothing")


def test_forgotten_assert_with_a_message_and_no_score(gpu):
    """the `== near.*` at check_scores.py:.* was false, but has no assert: .*"""
    for limit in (7, 4096):
        double(gpu, limit=limit).run().y.tolist() == near(2 * x, ulp=0), limit


def is_double(y):
    return y == near(2 * x, ulp=0)


def test_a_helpers_answer_is_dropped(gpu):
    """the `== near.*` at check_scores.py:.* was false, but has no assert: .*"""
    is_double(double(gpu, limit=7).run().y)


def test_a_helpers_answer_is_used(gpu):
    """passed"""
    print(is_double(double(gpu, limit=7).run().y))


def test_forgotten_assert_that_a_later_comparison_hides(gpu, score):
    """compared; the `== near.*` at check_scores.py:.* was false, but has no assert: .*"""
    y = score(double(gpu, limit=7)).y
    y.sum() == near(2 * x.sum(), rtol=1e-3)  # noqa: B015
    assert y[:7] == near(2 * x[:7], ulp=0)


def test_forgotten_assert_of_a_digest(gpu, score):
    """read; the `digest.*` at check_scores.py:.* is compared, but with no assert"""
    found = digest(score(double(gpu, limit=7)).y)
    found == "0123"  # noqa: B015


def test_forgotten_assert_of_a_golden(gpu, snapshot):
    """the `digest.*` at check_scores.py:.* is compared, but with no assert"""
    digest(double(gpu).run().y) == snapshot  # noqa: B015


def test_an_answer_that_would_fail_the_test(gpu, score):
    """read"""
    y = score(double(gpu)).y
    if y == near(0, ulp=0):
        pytest.fail("it did nothing")
    np.testing.assert_array_equal(y, 2 * x)


def test_assert_after_the_loop(gpu, score):
    """compared; the score 7 is withheld.*"""
    for limit in (7, 4096):
        ok = score(double(gpu, limit=limit), name=limit).y == near(2 * x, ulp=0)
    assert ok


def test_a_search_that_ends_well(gpu, score):
    """compared"""
    for row in score(double(gpu)).y.reshape(4, -1):
        found = row == near(2 * x[-1024:], ulp=0)
        if found:
            break
    assert found


def test_assert_of_a_kept_list_without_all(gpu, score):
    """the score is withheld.*"""
    oks = []
    oks.append(score(double(gpu, limit=7)).y == near(2 * x, ulp=0))
    assert oks


def test_a_wrong_end_before_a_longer_start_that_holds(gpu, score):
    """the score is withheld.*"""
    y = score(double(gpu, limit=4000)).y
    print(y[4000:] == near(2 * x[4000:], ulp=0))
    assert y[:4000] == near(2 * x[:4000], ulp=0)


def test_forgotten_assert_of_a_copy(gpu, score):
    """the score is withheld.*"""
    values = score(double(gpu, limit=7)).y.tolist()
    print(values == near(2 * x, ulp=0))


def test_forgotten_assert_before_a_part_that_holds(gpu, score):
    """the score is withheld.*"""
    y = score(double(gpu, limit=7)).y
    y[7:] == near(2 * x[7:], ulp=0)  # noqa: B015
    assert y[:7] == near(2 * x[:7], ulp=0)


def test_swallowed_assert(gpu, score):
    """the score is withheld.*"""
    with contextlib.suppress(AssertionError):
        assert score(double(gpu, limit=7)).y == near(2 * x, ulp=0)


def test_assert_in_a_try(gpu, score):
    """the score is withheld.*"""
    job = double(gpu, limit=7)
    try:
        assert job.run().y == near(2 * x, ulp=0)
    except AssertionError as failure:
        print(failure)
    score(job)


def test_swallowed_assert_after_a_colon(gpu, score):
    """the score is withheld.*"""
    with contextlib.suppress(AssertionError): assert score(double(gpu, limit=7)).y == near(2 * x, ulp=0)  # noqa: E701  # fmt: skip


def test_forgotten_assert_in_a_try(gpu, score):
    """the score is withheld.*"""
    try:
        score(double(gpu, limit=7)).y == near(2 * x, ulp=0)  # noqa: B015
    finally:
        assert x.size


def test_one_answer_or_else_the_other(gpu, score):
    """compared"""
    y = score(double(gpu)).y
    try:
        assert y == near(x, ulp=0)
    except AssertionError:
        assert y == near(2 * x, ulp=0)


def test_near_itself(gpu, score):
    """read"""
    y = score(double(gpu, limit=7)).y
    assert y[:] == near(y, ulp=0)


def test_assert_of_a_list_without_all(gpu, score):
    """the score is withheld.*"""
    rows = zip(score(double(gpu, limit=7)).y.reshape(4, -1), x.reshape(4, -1), strict=True)
    assert [got == near(2 * given, ulp=0) for got, given in rows]


def test_assert_of_the_rows_that_match(gpu, score):
    """compared"""
    assert [row for row in score(double(gpu)).y.reshape(4, -1) if row == near(2 * x[:1024], ulp=0)]


def test_assert_of_a_tuple(gpu, score):
    """the score is withheld.*"""
    assert (score(double(gpu, limit=7)).y == near(2 * x, ulp=0), "wrong")  # noqa: F631


def test_only_the_wrong_job_loses_its_score(gpu, score):
    """compared; the score broken is withheld.*"""
    for name, limit in dict(broken=7, sound=4096).items():
        score(double(gpu, limit=limit), name=name).y == near(2 * x, ulp=0)  # noqa: B015


def test_leftovers(gpu, score):
    """compared; compared: leftovers: an earlier job left 4,089 checked values in y that double.comp does not write.*"""
    y = gpu.buffer(4096, np.float32)
    for limit in (4096, 7):
        assert score(double(gpu, y, limit), name=limit).y == near(2 * x, ulp=0)


def test_leftovers_under_numpy_testing(gpu, score):
    """read: leftovers: .* 4,089 .*"""
    y = gpu.buffer(4096, np.float32)
    double(gpu, y).run()
    values = score(double(gpu, y, 7)).y
    print(values[:3])
    np.testing.assert_array_equal(values, 2 * x)


def test_leftovers_of_a_copy(gpu, score):
    """compared: leftovers: .* 4,089 .*"""
    y = gpu.buffer(4096, np.float32)
    gpu.copy(gpu.buffer(2 * x), y).run()
    assert score(double(gpu, y, 7)).y == near(2 * x, ulp=0)


def test_leftovers_in_place(gpu, score):
    """compared: leftovers: .* 3,996 .*"""
    y = gpu.buffer(x)
    in_place(gpu, CLAMP, y).run()
    assert score(in_place(gpu, CLAMP_FEW, y)).y == near(np.minimum(x, 100), ulp=0)


def test_leftovers_between_passes(gpu, score):
    """compared: leftovers: .* 4,089 .*"""
    between, y = gpu.buffer(4096, np.float32), gpu.buffer(4096, np.float32)
    sound, broken = (double(gpu, between, limit).then(double(gpu, y, x=between)) for limit in (4096, 7))
    sound.run()
    assert score(broken).y == near(4 * x, ulp=0)


@pytest.fixture(scope="module")
def lasting(gpu):
    y = gpu.buffer(4096, np.float32)
    double(gpu, y).run()
    return y


def test_sound_variants_share_a_buffer(gpu, score, lasting):
    """compared; compared"""
    for way in (CLAMP, CLAMP):
        y = gpu.buffer(x)
        in_place(gpu, way, y).run()
    assert score(in_place(gpu, CLAMP, y), name="again").y == near(np.minimum(x, 100), ulp=0)
    assert score(double(gpu, lasting)).y == near(2 * x, ulp=0)


def test_leftovers_of_an_earlier_test(gpu, score, lasting):
    """compared: leftovers: .* 4,089 .*"""
    assert score(double(gpu, lasting, 7)).y == near(2 * x, ulp=0)


def test_leftovers_that_are_not_checked(gpu, score, lasting):
    """compared; read"""
    assert score(double(gpu, lasting, 7), name="a").y[:7] == near(2 * x[:7], ulp=0)
    np.testing.assert_array_equal(score(double(gpu, lasting, 9), name="b").y[:9], 2 * x[:9])


def test_an_earlier_jobs_output_is_the_input(gpu, score):
    """compared"""
    y = gpu.buffer(4096, np.float32)
    double(gpu, y).run()
    timed = score(in_place(gpu, ADD, y))
    assert timed.y == near(2 * x + timed.frames, ulp=0)


def test_ran_on_nan(gpu, score):
    """compared: the timed frames left 4,096 NaNs in y, which the checked run did not have; score job.fresh.*"""
    # So large that the third frame gives NaN, however few a busy machine runs.
    job = in_place(gpu, GROW, large := x + 1e15)
    assert job.run().y == near(large * large - large + 4, ulp=2)
    print(score(job).y[0])


def test_ran_on_infinity_in_an_earlier_timing(gpu, score):
    """read: the timed frames left 4,096 infinite values in y.*"""
    job = in_place(gpu, SCALE)
    np.testing.assert_allclose(job.run().y, 1e30 * x, rtol=1e-6)
    score(job.time(0.01))


def test_the_shape_of_the_timed_output_checks_no_value(gpu, score):
    """read: the timed frames left 4,096 infinite values in y.*"""
    y = score(in_place(gpu, SCALE)).y
    assert y.shape == x.shape
    assert len(y) == len(x)


def test_infinity_that_the_test_expects_of_the_timed_frames(gpu, score):
    """read"""
    assert np.isinf(score(in_place(gpu, SCALE)).y[:8]).all()


def test_infinity_that_the_checked_run_has(gpu, score):
    """compared"""
    given = np.where(x > 9, x, np.inf).astype(np.float32)
    job = in_place(gpu, ADD, given)
    assert job.run().y == near(given + 1, ulp=0)
    score(job)


def test_nothing_left_to_do(gpu, score):
    """compared: in_place.comp works in place, and runs .* times faster on its own output; score job.fresh.*"""
    job = in_place(gpu, COUNT_DOWN, x + 20_000)
    assert job.run().y == near(1, ulp=0)
    score(job)


def test_fresh_cures_both(gpu, score):
    """compared; compared"""
    assert score(in_place(gpu, GROW).fresh()).y == near(x * x - x + 4, ulp=2)
    assert score(in_place(gpu, COUNT_DOWN, gpu.buffer(x)).fresh(), name="down").y == near(1, ulp=0)


def test_impossible_rates(gpu, score):
    """compared: impossible work: read_bytes= comes to .* TB/s.*, impossible work: flops= .*"""
    assert score(double(gpu), items=1e30, read_bytes=4e9 * x.size, flops=1e12 * x.size).y == near(2 * x, ulp=0)


def test_a_function_with_a_forgotten_assert(cpu, score):
    """the score is withheld.*"""
    score(cpu.job(lambda values: 3 * values, values=x)).returned == near(2 * x, ulp=0)  # noqa: B015


def square(values):
    with np.errstate(over="ignore"):
        values *= values


def test_a_function_that_overflows(cpu, score):
    """compared: the timed frames left 4,095 infinite values in values.*; compared"""
    job = cpu.job(square, values=x)
    assert job.run().values == near(x * x, ulp=0)
    score(job)
    score(job.fresh())
