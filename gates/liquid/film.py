"""Whole frames of a scene: the restart, the substeps and the picture."""

from dataclasses import dataclass

import numpy as np

from pytest_mangekyo import Gpu, Job, Result

from ..counter import clock
from ..render.checks import unpacked
from .device import Liquid, chain, shader
from .scenes import Scene, Tank

TEXELS_A_CELL, MARGIN = 2, 24
_HALF_HEIGHT = 0.31


@dataclass(frozen=True)
class Camera:
    eye: np.ndarray
    forward: np.ndarray
    right: np.ndarray
    down: np.ndarray


def camera(tank: Tank) -> Camera:
    sides = tank.high - tank.low
    target = tank.low + sides * (0.52, 0.1, 0.5)
    eye = target + sides[0] * np.array([0.5, 0.5, 1.1])
    forward = (target - eye) / np.linalg.norm(target - eye)
    right = np.cross(forward, (0, 1, 0))
    right *= _HALF_HEIGHT / np.linalg.norm(right)
    return Camera(eye, forward, right, np.cross(forward, right))


def texels(tank: Tank) -> tuple[int, int]:
    """The width and height of the map of sunlight."""
    across, _, back = (tank.high - tank.low + 2 * MARGIN) * TEXELS_A_CELL
    return int(across), int(back)


def image_of(result: Result) -> np.ndarray:
    return unpacked(result.picture)[..., :3]


class Film:
    def __init__(self, gpu: Gpu, scene: Scene, size: tuple[int, int]) -> None:
        self.scene = scene
        self.liquid = liquid = Liquid(gpu, scene.tank, scene.start)
        frames, tick = clock(gpu)
        #: A frame without its picture.
        self.motion = liquid.restart(scene.start, frames, scene.period).then(liquid.substeps, tick)
        #: Makes the next frame the first of a period, which puts everything back.
        self.rewind = gpu.job(shader("clear"), threads=1, sums=frames)
        self.picture = self._picture(gpu, size)
        self.frame = self.motion.then(self.picture)

    def _picture(self, gpu: Gpu, size: tuple[int, int]) -> Job:
        liquid, tank = self.liquid, self.scene.tank
        sides, (across, back) = tank.high - tank.low, texels(tank)
        voxels = int(sides.prod())
        splats, volume, between = (gpu.buffer(tuple(sides[::-1].tolist()), np.uint32) for _ in range(3))
        sunlight, picture = gpu.buffer((back, across), np.uint32), gpu.buffer(size[::-1], np.uint32)
        filters = ((splats, volume), (volume, between), (between, volume))
        seen = dict(volume=volume, bodies=liquid.bodies, sunlight=sunlight, ray_steps=self.scene.ray_steps)
        return chain(
            [
                gpu.job(shader("clear"), threads=voxels, sums=splats),
                gpu.job(shader("clear"), threads=across * back, sums=sunlight),
                liquid.job("splat", places=liquid.places, motions=liquid.motions, splats=splats),
                *(liquid.job("filter", voxels, axis=n, rough=a, smooth=b) for n, (a, b) in enumerate(filters)),
                liquid.job("sunlight", (2 * across, 2 * back), **seen),
                liquid.job("march", size, picture=picture, extent=size, **vars(camera(tank)), **seen),
            ]
        )
