"""A sound device may be as far off as Vulkan allows. ci/test-other-devices runs the other GPU gates on one."""

import numpy as np
import pytest

from gates.render import test_gpu_burn as burn
from gates.render import test_screens as screens
from pytest_mangekyo import near

from ..planting import five_frames

pytestmark = pytest.mark.of_api("vulkan")


@pytest.fixture
def loose(gpu, variant, fault):
    if gpu.info.driver != "llvmpipe":
        pytest.skip("another driver's own error would come on top")

    def make(way):
        fault.write_text(f"maths {way}")
        return variant()

    return make


def test_stress_takes_a_sine_that_errs_as_far_as_it_may(loose, glsl, tmp_path):
    gpu, x = loose("outward"), np.linspace(-3, 3, 64, dtype=np.float32)
    sine = glsl("layout(binding = 0) buffer X { float x[]; };", "x[i] = sin(x[i]);")
    assert abs(gpu.job(sine, threads=64, x=x).run().x) == near(abs(np.sin(x)) + 2.0**-11, atol=1e-6)
    screens.test_stress(gpu, five_frames, tmp_path, iterations=30, width=64, height=36)


def test_the_flower_takes_an_arctangent_that_errs_as_far_as_it_may(loose, tmp_path):
    burn.test_gpu_burn_v1(
        loose("mixed"), lambda job, **work: job.run(frames=4), tmp_path, steps=16, width=64, height=36
    )
