"""Runs one substep on the device a pass at a time, and holds each to float64 on the input that it really had."""

from dataclasses import replace

import numpy as np

from pytest_mangekyo import Result, near

from . import bodies, mpm, sph
from .device import Liquid
from .scenes import MPM, SPACING, State

ROUNDOFF = 2.0**-24
#: A speed is at most a half, and is the sum of up to 64 terms. Vulkan lets each addition lose a whole last place.
SPEED = 32 * ROUNDOFF
#: SPH's terms have roundings of their own, which add up where a device rounds toward zero.
SPH_SPEED = 2 * SPEED
#: A place of up to 128 loses its last place once or twice.
PLACE = 256 * ROUNDOFF
#: Contacts are rounded to 2**-17, and their springs feel the rounding of both places.
CONTACT = 4 * PLACE
#: Of the grid's units, for each particle that reaches a node: the middle one takes the 26 others' roundings.
SHARE = 16
#: Brute force takes too long for all the particles of a large scene.
MOST_SEARCHED = 1500


def check_substep(liquid: Liquid, state: State) -> State:
    """From the state that the device holds, to the next."""
    bins = liquid.tank.bins_of(state.places[:, :3]) @ np.cumprod((1, *liquid.tank.bins[:2]))
    order = np.argsort(bins, kind="stable")
    state, ordered = replace(state, places=state.places[order], motions=state.motions[order]), liquid.sort.run()
    assert ordered.sorted_places == near(state.places, ulp=0), "the sort went wrong"
    assert ordered.sorted_motions.swapaxes(0, 1) == near(state.motions, ulp=0)
    if liquid.tank.solver is MPM:
        assert ordered.places == near(state.places, ulp=0), "the sorted particles were not put back"
        assert ordered.motions.swapaxes(0, 1) == near(state.motions, ulp=0), "the sorted motions were not put back"
    return (_check_mpm if liquid.tank.solver is MPM else _check_sph)(liquid, state)


def _check_mpm(liquid: Liquid, state: State) -> State:
    tank = liquid.tank
    sums = liquid.passes["mpm_scatter"].run().sums
    grid, reached = mpm.scattered(tank, state)
    assert sums == near(grid * mpm.MASS_UNIT, atol=SHARE * reached)

    updated = liquid.passes["mpm_grid"].run()
    velocities, masses = updated.nodes["velocity"], updated.nodes["mass"]
    assert velocities == near(mpm.node_velocities(tank, sums.astype(np.float64)), atol=SPEED)
    assert masses == near(sums[..., 3], ulp=0)
    assert not updated.sums.any(), "the grid was not emptied"

    _check_bodies(liquid, state)
    gathered = liquid.passes["mpm_gather"].run()
    places, speeds, affine = mpm.gathered(tank, state.places, velocities, masses / mpm.MASS_UNIT)
    assert gathered.places[:, :3] == near(places[:, :3], atol=PLACE + SPEED)
    # A gradient weighs speeds by up to 6, and a volume follows the sum of three.
    assert liquid.state(gathered).motions[:, 1:, :3] == near(affine, atol=6 * SPEED)
    assert gathered.places[:, 3] == near(places[:, 3], rtol=18 * SPEED)
    return _check_contacts(liquid, gathered, np.arange(liquid.count), speeds, SPEED)


def _check_sph(liquid: Liquid, state: State) -> State:
    tank, places, velocities = liquid.tank, state.places[:, :3], state.velocities
    chosen = np.arange(0, liquid.count, -(-liquid.count // MOST_SEARCHED))
    sample, summed = sph.Sample(tank, places, chosen), liquid.passes["sph_density"].run()
    _check_neighbours(summed.runs[:, chosen], places, chosen, sample)
    densities = summed.densities
    assert densities[chosen] == near(sample.densities(), rtol=128 * ROUNDOFF)

    _check_bodies(liquid, state)
    moved, speeds = liquid.passes["sph_forces"].run(), sample.accelerated(densities, velocities)
    ends = moved.places[chosen, :3]
    assert ends == near(np.clip(places[chosen] + speeds, tank.low, tank.high), atol=PLACE + SPH_SPEED)
    assert moved.places[:, 3] == near(1 / densities, ulp=3)
    return _check_contacts(liquid, moved, chosen, mpm.stopped(tank, speeds, ends), SPH_SPEED)


def _check_neighbours(runs: np.ndarray, places: np.ndarray, chosen: np.ndarray, sample: sph.Sample) -> None:
    first, more, marks = runs[..., 0] % 2**20, runs[..., 0, None] >> 20, runs[..., 1, None]
    steps = np.arange(32 + more.max())
    row, own, step = np.nonzero(np.where(steps < 32, marks >> steps % 32 & 1, steps < 32 + more))
    others = first[row, own] + step

    def clearly_paired(own: np.ndarray, others: np.ndarray, is_marked: np.ndarray | bool) -> np.ndarray:
        # Rounding may decide either way within a few steps of the reach, where the kernel is zero.
        share = np.linalg.norm(places[chosen[own]].astype(np.float64) - places[others], axis=1) / sph.REACH
        is_clear = (share < 1 - 8 * ROUNDOFF) | is_marked & (share > 1 + 8 * ROUNDOFF)
        return np.sort((own * len(places) + others)[is_clear])

    found, expected = clearly_paired(own, others, step < 32), clearly_paired(sample.own, sample.others, False)
    assert np.array_equal(found, expected), f"{len(found):,} neighbours were found, of {len(expected):,}"


def _check_bodies(liquid: Liquid, state: State) -> None:
    if not liquid.body_count:
        return
    tank, wrenches = liquid.tank, state.impulses / bodies.IMPULSE_UNIT
    actual = liquid.passes["bodies"].run().bodies
    expected = bodies.moved(state.bodies, wrenches, tank.low, tank.high, tank.gravity)
    for name in ("centre", "velocity", "spin", "turn"):
        assert actual[name] == near(expected[name], atol=CONTACT), name


def _check_contacts(liquid: Liquid, result: Result, chosen: np.ndarray, velocities: np.ndarray, bound: float) -> State:
    """`velocities` are those of the chosen particles before the bodies push them, good to `bound`."""
    state = liquid.state(result)
    changes, wrenches = bodies.exchange(state.bodies, state.places[chosen, :3], velocities, SPACING / 2)
    touching = changes.any(axis=1, keepdims=True)
    assert state.velocities[chosen] == near(velocities + changes, atol=bound + CONTACT * touching)
    if liquid.body_count and len(chosen) == liquid.count:
        arms = np.maximum(1, state.bodies["reach"])[:, None, None]
        assert state.impulses / bodies.IMPULSE_UNIT == near(wrenches, atol=CONTACT * (1 + touching.sum()) * arms)
    return state
