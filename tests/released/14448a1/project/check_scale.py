"""The user's project that made the files beside it. Each kind of key is here once."""

import numpy as np
import pytest

from pytest_mangekyo import digest, near


def scale(gpu, n):
    x = np.arange(n, dtype=np.uint32)
    return gpu.job("scale.comp", threads=n, x=x, y=np.zeros_like(x)), 3 * x


@pytest.mark.workload("scale_v1", quick=dict(n=1024), formal=dict(n=65536))
def test_workload(gpu, score, n):
    job, expected = scale(gpu, n)
    notes = dict(info={"tile": 64}, details={"L1_fromKiB": 1, "L1_toKiB": 2}, curves={"read": [(1, 9.5), (2, 4.25)]})
    assert score(job, bytes=8 * n, items=n, review="planted", **notes).y == near(expected, ulp=0)
    score(job, name="again", ns_per_item=n)


@pytest.mark.parametrize("n", [4096])
class TestPlain:
    def test_scored(self, gpu, score, n):
        job, expected = scale(gpu, n)
        assert score(job, bytes=8000 * n).y == near(expected, ulp=0)
        score(job, name="trip", alone=True)


def test_function(cpu, score):
    assert score(cpu.job(lambda: sum(range(1000))), items=1000).returned == 499500


def test_stock(benchmark):
    assert benchmark(sum, range(1000)) == 499500


@pytest.mark.parametrize("n", [64, 128])
def test_golden(gpu, snapshot, n):
    assert digest(scale(gpu, n)[0].run().y) == snapshot


def test_wrong(gpu):
    assert scale(gpu, 64)[0].run().y == near(0, ulp=0)
