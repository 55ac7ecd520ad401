"""A sound device may be as far off as Vulkan allows. ci/test-other-devices runs the other GPU gates on one."""

import platform
import sys

import numpy as np
import pytest

from gates.liquid import test_passes as liquid
from gates.memory import test_texture as texture
from gates.render import test_gpu_burn as burn
from gates.render import test_screens as screens
from gates.zoom import test_perturbation as zoom
from pytest_mangekyo import near

from ..planting import five_frames, planted

pytestmark = pytest.mark.of_api("vulkan")


@pytest.fixture
def loose(gpu, variant, fault):
    if gpu.info.driver != "llvmpipe":
        pytest.skip("another driver's own error would come on top")

    def make(name):
        fault.write_text(name)
        return variant()

    return make


def test_stress_takes_a_sine_that_errs_as_far_as_it_may(loose, glsl, tmp_path):
    gpu, x = loose("maths outward"), np.linspace(-3, 3, 64, dtype=np.float32)
    sine = glsl("layout(binding = 0) buffer X { float x[]; };", "x[i] = sin(x[i]);")
    assert abs(gpu.job(sine, threads=64, x=x).run().x) == near(abs(np.sin(x)) + 2.0**-11, atol=1e-6)
    screens.test_stress(gpu, five_frames, tmp_path, iterations=30, width=64, height=36)


def test_the_flower_takes_an_arctangent_that_errs_as_far_as_it_may(loose, tmp_path):
    burn.test_gpu_burn_v1(
        loose("maths mixed"), lambda job, **work: job.run(frames=4), tmp_path, steps=16, width=64, height=36
    )


def test_the_stand_in_errs_by_the_whole_of_each_bound(loose, glsl):
    gpu, x = loose("maths high"), np.geomspace(0.01, 30, 64, dtype=np.float32)
    code = glsl(
        "layout(binding = 0) buffer X { vec3 x[]; };", "x[i] = vec3(exp2(-x[i].x), log2(x[i].y), atan(x[i].z));"
    )
    found = gpu.job(code, threads=64, x=np.repeat(x[:, None], 3, axis=1)).run().x
    wide = x.astype(float)
    exact = np.stack([2**-wide, np.log2(wide), np.arctan(wide)], axis=1)
    allowed = np.spacing(abs(exact).astype(np.float32)) * np.stack(np.broadcast_arrays(3 + 2 * x, 3, 4096), axis=1)
    allowed[(x >= 0.5) & (x < 2), 1] = 2.0**-21
    # Lavapipe's own error comes on top.
    assert np.median((found - exact) / allowed, axis=0) == near(1, atol=0.15)


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="it needs Linux on x86-64")
def test_a_device_may_round_toward_zero(loose, glsl, tmp_path):
    gpu, square = loose("rounds toward zero"), glsl("layout(binding = 0) buffer X { float x[]; };", "x[i] *= x[i];")
    x = 1 + np.random.default_rng(0).random(4096, np.float32)
    assert (gpu.job(square, threads=x.size, x=x).run().x <= x.astype(float) ** 2).all()
    screens.test_gpu_stress(gpu, lambda job, **work: job.run(), tmp_path, screens.MOST_ITERATIONS, width=64, height=36)
    zoom.test_vulkanpturbdc(gpu, "1e50")
    liquid.test_cinematic_liquid_pass_by_pass(gpu, liquid.SOLVERS["sph"])


@pytest.mark.parametrize("format", texture.FORMATS)
def test_texture_takes_a_filter_with_four_bits_between_texels(gpu, tmp_path, monkeypatch, format):
    file, snapped = "memory/texture.slang", "Level(floor(place * SIDE * 16) / (SIDE * 16),"
    monkeypatch.setattr(texture, "SHADER", planted(tmp_path, file, ("Level(place,", snapped)) / file)
    texture.test_texture(gpu, five_frames, format, turns=2, most_tiles=1, across="2")
