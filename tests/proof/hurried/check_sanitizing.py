"""Each docstring is a pattern for what --gpu-sanitize must make of the test."""

import numpy as np
import pytest
from jobs import double, x

from pytest_mangekyo import near


def test_sound(gpu, score):
    """passed"""
    assert score(double(gpu)).y == near(2 * x, ulp=0)


def test_a_short_buffer(gpu):
    """.*double.comp.* writes y out of bounds: at index 4,095 of 4,000 elements, 96 times in all"""
    assert double(gpu, np.zeros(4000, np.float32)).run().y == near(2 * x[:4000], ulp=0)


def test_unwritten_input(gpu):
    """double.comp reads x where nothing wrote.*"""
    assert not double(gpu, x=gpu.buffer(4096, np.float32)).run().y.any()


@pytest.mark.no_gpu_sanitize("the zeros are meant")
def test_exempt(gpu):
    """passed"""
    assert not double(gpu, x=gpu.buffer(4096, np.float32)).run().y.any()
