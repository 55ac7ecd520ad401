"""The picture in float64, and the check of each pass that makes it."""

import numpy as np

from pytest_mangekyo import Result, near

from ..render.scene import Pixels, as_bytes, exposed, mix, smoothstep
from . import bodies
from .film import camera, image_of
from .optics import FAR, PHOTON_UNIT, SUN, World, dots, fresnel, interpolated, reflected, refracted, volume_of
from .scenes import Scene, State

SUNSHINE, SKYSHINE, HAZE = np.array([(1.6, 1.45, 1.2), (0.24, 0.32, 0.46), (0.8, 1.2, 1.9)])
ABSORPTION, SCATTERED, FROTH = np.array([(0.085, 0.021, 0.012), (0, 0.07, 0.13), (2.6, 2.9, 3.1)])
MOST_SURFACES, MOST_CHECKED = 4, 4000
#: A ray that grazes a surface or a body may miss it, or meet it a step later.
OUTLIERS = 0.005


def _sky(along: np.ndarray) -> np.ndarray:
    up, sunward = np.clip(along[:, 1], 0, 1), along @ SUN - 1
    x, z = along[:, ::2].T / (up + 0.3)
    cloud = smoothstep(0.1, 1, np.sin(2.3 * x + 1.5 * np.sin(1.9 * z)) * np.sin(3.1 * z + 1))
    sun = np.outer(150 * np.exp(300 * sunward) + 3 * np.exp(8 * sunward), SUNSHINE)
    return mix((0.25, 0.55, 1.4), HAZE, np.exp(-4 * up)) + (9 * cloud * up * (1 - up))[:, None] + sun


def _joints(places: np.ndarray, size: float, width: float) -> np.ndarray:
    return 1 - smoothstep(0, width, abs(places - size * np.rint(places / size))[:, ::2].min(axis=1))


def _painted(body: np.ndarray, places: np.ndarray, along: np.ndarray) -> np.ndarray:
    normals = bodies.surface(body, places)[0]
    lengthwise = (places - body["centre"]) @ bodies.rotation(body["turn"])[:, 0]
    paint = mix(body["colour"], 0.9, smoothstep(0.45, 0.6, -np.cos(body["stripes"] * lengthwise)))
    light = np.outer(1.6 + 0.6 * normals[:, 1], SKYSHINE) + np.outer(np.clip(0.2 + normals @ SUN, 0, 1), SUNSHINE)
    return mix(paint * light, _sky(reflected(along, normals)), 0.6 * fresnel(along, normals, False))


class Tracer:
    def __init__(self, world: World, sunlight: np.ndarray) -> None:
        self._world, self._sunlight = world, sunlight / PHOTON_UNIT

    def trace(
        self, places: np.ndarray, along: np.ndarray, steps: np.ndarray, is_wet: np.ndarray, left: int
    ) -> np.ndarray:
        """The light along rays that may still meet `left` surfaces."""
        light, distances = self._look(places, along)
        legs = self._world.march(places, along, distances, is_wet, steps)
        if left and (met := legs.meet_surface).any():
            points = places[met] + legs.lengths[met, None] * along[met]
            light[met] = self._at_surface(points, along[met], steps[met], is_wet[met], left - 1)
        kept = np.exp(-np.outer(is_wet * np.minimum(legs.lengths, 150), ABSORPTION))
        return mix(FROTH, SCATTERED * (1 - kept) + kept * light, np.exp(-legs.froth))

    def _at_surface(
        self, places: np.ndarray, along: np.ndarray, steps: np.ndarray, is_wet: np.ndarray, left: int
    ) -> np.ndarray:
        normals = self._world.normals(places) * np.where(is_wet, -1, 1)[:, None]
        mirrored, (bent, crosses) = reflected(along, normals), refracted(along, normals, is_wet)
        starts = places + np.where(crosses, -0.15, 0.15)[:, None] * normals
        onward = self.trace(starts, np.where(crosses[:, None], bent, mirrored), steps, is_wet ^ crosses, left)
        glint = np.where(is_wet[:, None], 3 * SCATTERED, self._look(places, mirrored)[0])
        return mix(onward, glint, crosses * fresnel(along, normals, is_wet))

    def _look(self, places: np.ndarray, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (to_body, which), down = self._world.to_body(places, along), self._world.to_ground(places, along)
        distances = np.minimum(to_body, down)
        points = places + distances[:, None] * along
        light = np.where(down[:, None] < FAR, self._ground(points), _sky(along))
        for number, body in enumerate(self._world.bodies):
            hit = (to_body < down) & (which == number)
            light[hit] = _painted(body, points[hit], along[hit])
        return light, distances

    def _ground(self, places: np.ndarray) -> np.ndarray:
        low, high = self._world.tank.low, self._world.tank.high
        outside = np.maximum(low - places, places - high)[:, ::2].max(axis=1)
        tiles = mix((0.6, 0.85, 1), (0.12, 0.3, 0.5), _joints(places - low, 4, 0.35))
        shade = 1 - np.exp(-np.maximum(outside, 0) / 125) * _joints(places - (low + high) / 2, 24, 0.5) / 2
        kerbed = mix(tiles, (0.03, 0.05, 0.08), smoothstep(0, 0.3, outside))
        paint = mix(kerbed, np.outer(shade, (0.1, 0.12, 0.15)), smoothstep(1.5, 1.8, outside))
        texels = self._world.texels_of(places)
        inner = np.clip(texels, 1, np.subtract(self._sunlight.shape[::-1], 2))
        sun = np.where((inner == texels).all(axis=1), interpolated(self._sunlight, inner), 1)
        lit = paint * (SKYSHINE + np.outer(SUN[1] * sun, SUNSHINE))
        return mix(HAZE, lit, np.exp(-np.maximum(outside - 60, 0) / 700))


def check_picture(scene: Scene, state: State, result: Result) -> None:
    volume, expected = np.stack(np.divmod(result.volume, 2**16)[::-1], axis=-1), volume_of(scene.tank, state)
    # A share of froth that lies on a half may round either way.
    assert volume == near(expected, atol=np.array([0, 1]))

    world = World(scene.tank, volume, state.bodies)
    # Sixteen shares are rounded into a texel, and a lens magnifies the rounding of a photon's place.
    assert result.sunlight == near(world.sunlight(scene.ray_steps), atol=32, outliers=OUTLIERS)

    image, lens = image_of(result), camera(scene.tank)
    pixels = Pixels.spread(image.shape[1], image.shape[0], MOST_CHECKED)
    across = pixels.places().reshape(-1, 1)
    along = lens.forward + across.real * lens.right + across.imag * lens.down
    along /= np.sqrt(dots(along, along))[:, None]
    rays = np.tile(lens.eye, (len(along), 1)), along, np.full(len(along), scene.ray_steps), np.zeros(len(along), bool)
    light = Tracer(world, result.sunlight).trace(*rays, MOST_SURFACES)
    actual = pixels.of(image)
    assert actual == near(as_bytes(exposed(light)).reshape(actual.shape), atol=1, outliers=OUTLIERS)
