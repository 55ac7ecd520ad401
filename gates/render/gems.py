"""The mirror of the kaleidoscope. It takes a stone as 41 plain half-spaces, and folds the picture by its angle."""

import numpy as np

from .scene import Pixels, exposed, mix, smoothstep

RADII = np.array([0, 0.42, 0.58, 0.83, 1.04, 1.42, 1.66, 2.1])
SIZES = np.array([0.27, 0.115, 0.13, 0.17, 0.21, 0.27, 0.33, 0.36])
TINTS = np.array(
    [
        *([0.97, 0.98, 1], [1, 0.25, 0.4], [0.3, 0.9, 1], [1, 0.75, 0.25]),
        *([0.7, 0.4, 1], [0.25, 1, 0.6], [0.3, 0.5, 1], [1, 0.4, 0.7]),
    ]
)
INDICES = np.array([2.3, 2.42, 2.56])
EYE = np.array([0, 0, -4.0])
WEDGE = np.pi / 8
#: The angle of each ring's normals from the table's, the facets' distance from the centre, and the first one's bearing.
_RINGS = ((20, 0.47, 22.5), (35, 0.575, 0), (45, 0.69, 22.5), (139, 0.66, 0), (135, 0.695, 22.5))
_FACETS = np.array([(0, 0.31, 0), *((tilt, off, first + 45 * n) for tilt, off, first in _RINGS for n in range(8))])
_TILTS, _BEARINGS = np.radians(_FACETS[:, 0]), np.radians(_FACETS[:, 2])
NORMALS = np.stack([np.sin(_TILTS) * np.cos(_BEARINGS), np.sin(_TILTS) * np.sin(_BEARINGS), -np.cos(_TILTS)], axis=1)
OFFSETS = _FACETS[:, 1]


def _about(axis: int, angle: float) -> np.ndarray:
    one, other = (axis + 1) % 3, (axis + 2) % 3
    turn = np.eye(3)
    turn[one, one] = turn[other, other] = np.cos(angle)
    turn[other, one], turn[one, other] = np.sin(angle), -np.sin(angle)
    return turn


def _planes(phase: float) -> tuple[np.ndarray, np.ndarray]:
    """By gem and facet, in the world: normals, and their products with any point of the facet."""
    normals, centres = [], []
    for gem, radius in enumerate(RADII):
        bearing = _about(2, gem % 2 * WEDGE)
        tilt, spin = (0.55 * np.sin(3 * phase + 1.9 * gem), 0.3 * np.sin(2 * phase + gem)) if gem else (0, 0)
        normals.append(NORMALS @ (bearing @ _about(1, -tilt) @ _about(2, spin)).T)
        centres.append(bearing[:, 0] * radius * (1 + 0.03 * np.sin(4 * phase - gem)))
    return np.array(normals), np.einsum("gfk,gk->gf", normals, centres) + np.outer(SIZES, OFFSETS)


def _dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (one * other).sum(axis=-1, keepdims=True)


def _lamps(ray: np.ndarray, phase: float) -> np.ndarray:
    grid = np.sin(ray * (8, 8, 7) + (2 * phase, 1, -phase)).prod(axis=-1)
    return 0.02 + (0.9 - 0.6 * ray[..., 2]) * (0.5 * smoothstep(-0.2, 0.3, grid) + 7 * smoothstep(0.15, 0.8, grid))


def _reflectance(cosine: np.ndarray) -> np.ndarray:
    return 0.17 + 0.83 * (1 - np.clip(cosine, 0, 1)) ** 5


def _sparkle(gems: np.ndarray, point: np.ndarray, ray: np.ndarray, phase: float) -> np.ndarray:
    normals, offsets = (values[gems] for values in _planes(phase))
    each = np.arange(len(gems))

    def heights() -> np.ndarray:
        return np.einsum("pfk,pk->pf", normals, point) - offsets

    normal = normals[each, heights().argmax(axis=1)]
    cosine = -_dot(normal, ray)
    light = 0.5 * _reflectance(cosine) * TINTS[gems] * _lamps(ray + 2 * cosine * normal, phase)[:, None]
    kept = 1 - _reflectance(cosine)
    sideways = (ray + cosine * normal) / INDICES[1]
    ray = sideways - np.sqrt(1 - _dot(sideways, sideways)) * normal
    for _ in range(4):
        approach = np.einsum("pfk,pk->pf", normals, ray)
        lengths = np.where(approach > 0, -heights() / np.maximum(approach, 1e-6), np.inf)
        normal, length = normals[each, lengths.argmin(axis=1)], lengths.min(axis=1, keepdims=True)
        point = point + length * ray
        kept = kept * TINTS[gems] ** (np.maximum(length, 0) / SIZES[gems, None])
        # By Snell, for each colour.
        bent = INDICES[:, None] * (ray - _dot(normal, ray) * normal)[:, None]
        cosines = np.sqrt(np.maximum(1 - _dot(bent, bent), 0))
        back = _reflectance(cosines[..., 0])
        light = light + kept * (1 - back) * _lamps(bent + cosines * normal[:, None], phase)
        kept, ray = kept * back, ray - 2 * _dot(normal, ray) * normal
    return light + 0.12 * kept


def _velvet(place: np.ndarray, phase: float) -> np.ndarray:
    lace = np.sin(14 * place.real - 3 * phase) * np.sin(30 * place.imag + 4 * np.sin(5 * abs(place)))
    dye = mix([0.03, 0.004, 0.05], [0.002, 0.012, 0.035], np.minimum(abs(place) / 1.6, 1))
    return dye * (0.5 + 0.9 * np.exp(-30 * lace**2))[:, None]


def shade(pixels: Pixels, layer: int, steps: int, phase: float) -> np.ndarray:
    places = pixels.places((layer - 0.5) * (0.5 + 0.4j))
    bearing = WEDGE - abs((np.angle(places.ravel()) + phase) % (2 * WEDGE) - WEDGE)
    place = abs(places.ravel()) * np.exp(1j * bearing)
    ray = np.stack([place.real, place.imag, np.full(place.shape, 4.0)], axis=1)
    ray /= np.linalg.norm(ray, axis=1, keepdims=True)

    # A ray's height over a facet is linear in how far it has come.
    normals, offsets = _planes(phase)
    at_eye, slopes = normals @ EYE - offsets, np.einsum("gfk,pk->gfp", normals, ray)
    along, far = 3.5 / ray[:, 2], 4.7 / ray[:, 2]
    glow, gap, nearest = np.zeros_like(ray), np.zeros_like(along), np.zeros(len(ray), int)
    moving = np.arange(len(ray))
    for _ in range(steps):
        gaps = (at_eye[..., None] + slopes[..., moving] * along[moving]).max(axis=1)
        gap[moving], nearest[moving] = gaps.min(axis=0), gaps.argmin(axis=0)
        stride = np.minimum(gap, far - along)[moving]
        glow[moving] += TINTS[nearest[moving]] * (stride * np.exp(-22 * gap[moving]))[:, None]
        along[moving] += stride
        # Further steps would change nothing for a ray that has arrived.
        moving = moving[abs(stride) > 1e-12]
    behind = _velvet(place, phase) + 2.5 * glow**2 + 0.1 * glow
    light = mix(_sparkle(nearest, EYE + along[:, None] * ray, ray, phase), behind, smoothstep(0.002, 0.006, gap))
    return exposed(light).reshape(*places.shape, 3)
