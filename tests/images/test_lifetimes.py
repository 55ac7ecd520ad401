"""What becomes of an image's contents between runs, jobs and tests."""

import numpy as np
import pytest

from pytest_mangekyo import ShaderError
from pytest_mangekyo.errors import Unsupported

WHITE = "c = vec4(1);"


def test_a_result_with_a_multisampled_depth_can_be_held(gpu, paint):
    depth = gpu.texture((1, 1), format="depth", samples=4)
    job = paint(WHITE, image=gpu.texture((1, 1, 4), np.uint8, samples=4), depth=depth)
    earlier, later = job.run(), job.run()
    gpu._executor.end_test()
    assert earlier.image.min() == later.image.min() == 255
    with pytest.raises(KeyError, match="is a depth of several samples"):
        later[depth]


@pytest.mark.of_api("vulkan")
def test_samples_are_never_replaced_by_their_mean(gpu, paint, sample):
    image = gpu.texture((1, 1, 4), np.float32, samples=4)
    paint(WHITE, image=image).run()
    with pytest.raises(ShaderError, match="make the job that binds it before you run the draw"):
        sample("layout(rgba32f) image2DMS t", "imageLoad(t, ivec2(0), 0)", image)


def test_an_image_that_became_a_storage_image_is_blank_in_the_next_test(gpu, paint, sample):
    image = gpu.image((1, 1))
    paint(WHITE, image=image).run()
    loading = ("layout(rgba8) readonly image2D t", "imageLoad(t, ivec2(0))", image)
    assert sample(*loading).tolist() == [1] * 4
    gpu._executor.end_test()
    assert sample(*loading).tolist() == [0] * 4


@pytest.mark.of_api("vulkan")
def test_a_kind_of_image_that_the_driver_lacks_is_a_skip(gpu, sample):
    if not gpu.info.software:
        pytest.skip("lavapipe is known to lack this kind, and a card may have it")
    with pytest.raises(Unsupported, match="lacks 1D images of BC1_RGBA_UNORM_BLOCK"):
        sample("sampler1D t", "textureLod(t, 0.5, 0)", gpu.texture((2, 8), format="bc1"))
