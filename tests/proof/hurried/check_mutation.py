"""Each docstring is a pattern for what --gpu-mutate must make of the test."""

import numpy as np
import pytest
from jobs import ADD, double, in_place, x

from pytest_mangekyo import near


def test_whole(gpu, score):
    """read"""
    between, unread = gpu.buffer(4096, np.float32), gpu.buffer(4096, np.float32, scratch=True)
    double(gpu, unread).run()
    job = double(gpu, between).then(double(gpu, x=between))
    np.testing.assert_array_equal(score(job).y, 4 * x)


def test_outliers(gpu):
    """passed"""
    assert double(gpu).run().y == near(2 * x, ulp=0, outliers=0.15)


def test_idle_threads(gpu):
    """passed"""
    assert double(gpu, limit=1000).run().y == near(2 * x * (x <= 1000), ulp=0)


FACTORS = iter([3])


def test_idle_groups_and_a_first_run_with_other_data(gpu):
    """passed"""
    given = next(FACTORS, 1) * x
    assert double(gpu, limit=8, x=given).run().y == near(2 * given * (x <= 8), ulp=0)


@pytest.mark.parametrize("last", [0, 1])
def test_a_part_of_a_pool(gpu, last):
    """passed"""
    pool = gpu.buffer((2, 4096), np.float32)
    job = double(gpu, pool[1 - last]).then(double(gpu, pool[last], x=pool[1 - last]))
    assert job.run()[pool[last]] == near(4 * x, ulp=0)


def test_only_the_start(gpu):
    r""".* these 2:\n  double.comp \(check_\S+ > jobs.py:\d+\) with the last eighth .*\n  y\[\d+\] changed.*"""
    assert double(gpu).run().y[:8] == near(2 * x[:8], ulp=0)


def test_a_mean(gpu):
    r""".*still passes with y\[\d+\] changed after double.comp.*"""
    assert double(gpu).run().y.mean() == near(2 * x.mean(), rtol=0.01)


def test_a_pass_that_is_overwritten(gpu):
    """.*still passes with in_place.comp .* left out, which changes nothing that it reads.*"""
    y = gpu.buffer(x)
    assert in_place(gpu, ADD, y).then(double(gpu, y)).run().y == near(2 * x, ulp=0)


def test_nothing_is_read(gpu):
    """.*still passes with double.comp .* left out.*"""
    double(gpu).run()


@pytest.fixture(scope="module")
def counts(gpu):
    y = gpu.buffer(x)
    in_place(gpu, ADD, y).run()
    return y


@pytest.mark.parametrize("runs", [2, 3])
def test_a_lasting_buffer_sees_only_the_real_runs(gpu, counts, runs):
    """passed"""
    assert in_place(gpu, ADD, counts).run().y == near(x + runs, ulp=0)


def test_subtests(gpu, subtests):
    """passed"""
    with subtests.test():
        assert double(gpu).run().y == near(2 * x, ulp=0)


def test_its_own_failure(gpu):
    """assert .* == near.*"""
    assert double(gpu, limit=7).run().y == near(2 * x, ulp=0)


@pytest.mark.no_gpu_mutate("it shows only that the job runs")
def test_exempt(gpu):
    """passed"""
    double(gpu).run()


@pytest.mark.no_gpu_mutate
def test_exempt_without_a_reason(gpu):
    """.*no_gpu_mutate needs a reason.*"""
    double(gpu).run()
