"""job.fresh() starts every frame from the input."""

import numpy as np
import pytest

from pytest_mangekyo.measure.schedule import Schedule

Y = "layout(binding = 0) buffer Y { uint y[]; };"
start = np.arange(64, dtype=np.uint32)


@pytest.fixture
def adder(gpu, glsl):
    return lambda y, step=1: gpu.job(glsl(Y, f"y[i] += {step};"), threads=64, y=y)


@pytest.mark.parametrize("is_shared", [False, True], ids=["array", "buffer"])
def test_every_way_to_run_it_ends_one_frame_from_the_input(gpu, adder, is_shared):
    plain = adder(gpu.buffer(start) if is_shared else start)
    assert plain.run(2).y.tolist() == (start + 2).tolist()
    job = plain.fresh()
    schedules = [Schedule(frames=5), Schedule(frames=5, alone=True), Schedule(frames=5, flights=4)]
    for result in (job.run(), job.run(3), job.time(0.01), *map(job._measure, schedules)):
        assert result.y.tolist() == (start + 1).tolist()


def test_the_input_is_what_the_last_other_job_left(gpu, adder):
    y = gpu.buffer(64, np.uint32)
    fill, job = adder(y, 100), adder(y).fresh()
    assert job.run(3).y.tolist() == [1] * 64
    fill.run()
    assert job.run(3).y.tolist() == job.time(0).y.tolist() == [102] * 64


def test_only_the_fresh_part_of_a_chain_or_a_contest_is_restored(gpu, adder):
    once, often = gpu.buffer(start), gpu.buffer(start)
    result = adder(once).fresh().then(adder(often)).run(3)
    assert (result[once][0], result[often][0]) == (1, 3)
    first, second = adder(start).fresh()._measure_against(adder(start), Schedule(frames=4))
    assert (first.y[0], second.y[0]) == (1, second.frames)


def test_a_blended_image_is_restored(gpu, write):
    corner = "gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1);"
    vertex = write(f"#version 450\nvoid main() {{ {corner} }}", ".vert")
    fragment = write("#version 450\nlayout(location = 0) out vec4 c; void main() { c = vec4(0.2); }", ".frag")
    image = gpu.image((4, 4))
    job = gpu.draw(vertex, fragment, image=image, clear=None, blend="add").fresh()
    assert np.unique(job.run(3).image).tolist() == [51]
    gpu.draw(vertex, fragment, image=image, clear=(0.4,) * 4, blend="add").run()
    assert np.unique(job.run(3).image).tolist() == [204]
