"""The lines of the shipped shaders that no gate's own input reaches."""

from dataclasses import replace

import numpy as np
import pytest

from gates.fractal import kernel as shallow
from gates.fractal import mirror
from gates.liquid import device, film, scenes
from gates.zoom import kernel as deep
from gates.zoom import orbit
from gates.zoom.test_deep_zoom import view_of


def test_a_fractal_that_fills_no_whole_groups_is_a_part_of_one_that_does(gpu):
    view = mirror.View(16, 16, -0.75 + 0.1j, 1 / 64, 100)
    whole, part = (shallow.Renderer(gpu).render(one).counts for one in (view, replace(view, width=12, height=10)))
    assert np.array_equal(part, whole[3:13, 2:14])
    assert len(np.unique(part)) > 1


def test_so_is_a_deep_zoom(gpu):
    view = view_of(16, 4000)
    points = orbit.reference(view)
    whole, part = (deep.job(gpu, one, points).run().counts for one in (view, replace(view, height=10)))
    assert np.array_equal(part, whole[3:13])
    assert len(np.unique(part)) > 1


@pytest.fixture
def liquid(gpu):
    scene = scenes.basin(scenes.MPM)
    return device.Liquid(gpu, scene.tank, scene.start)


def test_an_impulse_near_its_overflow_is_counted(liquid):
    liquid.impulses[0].write(1 << 30)
    assert liquid.passes["bodies"].run().overflows.tolist() == [1]


def test_a_node_near_its_overflow_is_counted(liquid):
    liquid.passes["mpm_grid"]._outputs["sums"][0][0][0][:3].write(-(1 << 30) - 1)
    assert liquid.passes["mpm_grid"].run().overflows.tolist() == [3]


def test_threads_beyond_the_map_send_no_sunlight(gpu, liquid):
    tank, (across, back) = liquid.tank, film.texels(liquid.tank)
    empty = dict(volume=np.zeros((tank.high - tank.low)[::-1], np.uint32), bodies=liquid.bodies, ray_steps=8)
    exact, surplus = (
        liquid.job("sunlight", (2 * across + more, 2 * back), sunlight=np.zeros((back, across), np.uint32), **empty)
        for more in (0, 24)
    )
    assert np.array_equal(lit := exact.run().sunlight, surplus.run().sunlight)
    assert lit.any()
