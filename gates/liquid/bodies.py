"""Rigid bodies and their contacts in float64, with rotation matrices where the shaders have quaternions."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

_VECTORS = ("centre", "velocity", "spin", "core", "inertia", "angular_momentum", "colour")
BODY = np.dtype(
    [(name, np.float32, 3) for name in _VECTORS]
    + [(name, np.float32) for name in ("mass", "rounding", "reach", "stripes")]
    + [("turn", np.float32, 4)]
)
IMPULSE_UNIT = 2**16
SPRING, DAMPING, DRAG = 0.25, 0.2, 0.02
_FEELERS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))


def solid(
    centre: ArrayLike,
    core: ArrayLike,
    rounding: float,
    density: float,
    colour: ArrayLike,
    stripes: float = 0,
    yaw: float = 0,
) -> np.ndarray:
    """All within `rounding` of a box whose half sides are `core`, in particles a cell."""
    body = np.zeros((), BODY)
    body["core"], body["rounding"], body["turn"] = core, rounding, (0, 0, 0, 1)
    half = body["core"] + rounding
    samples = (np.indices((32, 32, 32)).reshape(3, -1).T + 0.5) / 32 * half
    within = samples[surface(body, samples)[1] < 0]
    body["mass"] = density * 8 * half.prod() * len(within) / len(samples)
    spread = np.mean(within**2, axis=0)
    body["inertia"] = body["mass"] * (spread.sum() - spread)
    body["reach"] = np.linalg.norm(body["core"]) + rounding
    body["centre"], body["colour"], body["stripes"] = centre, colour, stripes
    body["turn"] = 0, np.sin(yaw / 2), 0, np.cos(yaw / 2)
    return body


def rotation(turn: np.ndarray) -> np.ndarray:
    """Takes the body's own frame to the world's."""
    axis, real = turn[:3].astype(np.float64), float(turn[3])
    return (real**2 - axis @ axis) * np.eye(3) + 2 * np.outer(axis, axis) + 2 * real * np.cross(np.eye(3), axis)


def surface(body: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Outward normals and signed distances."""
    frame, core = rotation(body["turn"]), body["core"].astype(np.float64)
    own = (places - body["centre"].astype(np.float64)) @ frame
    away = own - np.clip(own, -core, core)
    distances = np.linalg.norm(away, axis=1)
    within = np.flatnonzero(distances == 0)
    nearest_face = np.argmax(abs(own[within]) - core, axis=1)
    away[within, nearest_face] = np.where(own[within, nearest_face] < 0, -1, 1)
    distances[within] = abs(own[within, nearest_face]) - core[nearest_face]
    return away / np.linalg.norm(away, axis=1, keepdims=True) @ frame.T, distances - body["rounding"]


def _velocities_at(body: np.ndarray, places: np.ndarray) -> np.ndarray:
    return body["velocity"] + np.cross(body["spin"], places - body["centre"])


def _rebound(normals: np.ndarray, depths: np.ndarray, slips: np.ndarray) -> np.ndarray:
    depths = np.maximum(depths, 0)[:, None]
    leaving, grip = np.sum(slips * normals, axis=1, keepdims=True), np.minimum(4 * depths, 1)
    sliding = slips - leaving * normals
    return np.maximum(SPRING * depths - DAMPING * grip * leaving, 0) * normals - DRAG * grip * sliding


def _pushes(body: np.ndarray, places: np.ndarray, velocities: np.ndarray, radius: float) -> np.ndarray:
    normals, distances = surface(body, places)
    return _rebound(normals, radius - distances, velocities - _velocities_at(body, places))


def _wrench(body: np.ndarray, places: np.ndarray, impulses: np.ndarray) -> np.ndarray:
    return np.stack([impulses, np.cross(places - body["centre"], impulses)]).sum(axis=1)


def exchange(
    bodies: np.ndarray, places: np.ndarray, velocities: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each particle's change of velocity, and each body's impulse and its moment."""
    changes, wrenches = np.zeros_like(velocities), np.zeros((len(bodies), 2, 3))
    for number, body in enumerate(bodies):
        close = np.linalg.norm(places - body["centre"], axis=1) < body["reach"] + radius
        pushes = _pushes(body, places[close], velocities[close], radius)
        changes[close] += pushes
        wrenches[number] = -_wrench(body, places[close], pushes)
    return changes, wrenches


def _collisions(bodies: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    wrenches = np.zeros((len(bodies), 2, 3))
    for number, body in enumerate(bodies):
        places = body["centre"] + _FEELERS * body["core"] @ rotation(body["turn"]).T
        velocities, radius = _velocities_at(body, places), float(body["rounding"])
        for normal in np.vstack([np.eye(3), -np.eye(3)]):
            clearances = (places - (low if normal.sum() > 0 else high)) @ normal
            pushes = _rebound(normal, radius - clearances, velocities)
            wrenches[number] += _wrench(body, places, body["mass"] / len(places) * pushes)
        for other_number, other in enumerate(bodies):
            if other_number != number:
                impulses = min(body["mass"], other["mass"]) / len(places) * _pushes(other, places, velocities, radius)
                wrenches[number] += _wrench(body, places, impulses)
                wrenches[other_number] -= _wrench(other, places, impulses)
    return wrenches


def moved(bodies: np.ndarray, wrenches: np.ndarray, low: np.ndarray, high: np.ndarray, gravity: float) -> np.ndarray:
    """After one substep, in which they also meet the walls and each other."""
    after = bodies.astype([(name, np.float64, BODY[name].shape) for name in BODY.names or ()])
    for body, (impulse, moment) in zip(after, wrenches + _collisions(after, low, high), strict=True):
        body["velocity"] += impulse / body["mass"] - (0, gravity, 0)
        body["centre"] += body["velocity"]
        body["angular_momentum"] += moment
        frame = rotation(body["turn"])
        body["spin"] = np.linalg.solve(frame @ np.diag(body["inertia"]) @ frame.T, body["angular_momentum"])
        x, y, z = body["spin"] / 2
        turn = np.array([[1, -z, y, x], [z, 1, -x, y], [-y, x, 1, z], [-x, -y, -z, 1]]) @ body["turn"]
        body["turn"] = turn / np.linalg.norm(turn)
    return after
