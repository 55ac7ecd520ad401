"""gpu_cache: the time of one load that depends on the last, over working sets from 4 KiB up."""

import numpy as np
import pytest

from pytest_mangekyo import Buffer, Gpu, Result, Score, near

from .. import SHADERS
from . import plateaus
from .pattern import ladder, total
from .sweep import ceiling_or_skip

LINK = SHADERS / "memory/chain_link.spv"
WALK = SHADERS / "memory/chain_walk.spv"
#: A node to a cache line, at the longest line that GPUs have.
NODE_BYTES = 128
LOADS_A_TURN = 16
#: Enough to outweigh the dispatch, and under the 65,535 after which Debian's lavapipe silently ends a loop.
_LEAST_TURNS, _MOST_TURNS = 257, 60_001
#: A lap of 128 MiB. Beyond that no cache holds the ring, and there is nothing to warm.
_MOST_WARM_UP_LOADS = 1 << 20
#: A flat tail below this size may be a large cache.
_LEAST_MEMORY_KIB = 64 << 10


def walked(gpu: Gpu, nodes: Buffer, size: int, turns: int, seconds: float, rounds: int = 10) -> Result:
    """Times a walk round a random ring through the first `size` bytes, and checks where it went."""
    length, loads = size // NODE_BYTES, turns * LOADS_A_TURN
    order = np.random.default_rng(size).permutation(length).astype(np.uint32) * np.uint32(NODE_BYTES // 4)
    gpu.job(LINK, threads=length, order=order, nodes=nodes, length=length).run()
    walker = gpu.buffer(np.array([order[0], 0], np.uint32))
    job = gpu.job(WALK, threads=2, nodes=nodes, walker=walker, turns=turns, zero=0)
    warm_up = job.run(-(-min(length, _MOST_WARM_UP_LOADS) // loads)).frames
    timed = job.time(seconds, rounds=rounds)
    laps, rest = divmod((warm_up + timed.frames) * loads, length)
    # The sum shows a missed lap, which the end alone would not.
    reached = (total(order, laps) + total(order[1 : rest + 1])) % (1 << 32)
    assert timed.walker == near([order[rest], reached], ulp=0), f"the walk through {size:,} bytes went astray"
    return timed


@pytest.mark.workload(
    "gpu_cache_v1_py1",
    load="light",
    quick=dict(max_mib=1, point_ms=1, loads=0, rounds=10),
    formal=dict(max_mib=512, point_ms=100, loads=0, rounds=10),
    allowed=dict(
        max_mib=range(1, 4096),
        point_ms=range(1, 10_001),
        loads=range(_MOST_TURNS * LOADS_A_TURN + 1),
        rounds=range(2, 1001),
    ),
)
def test_gpu_cache(gpu: Gpu, score: Score, max_mib: int, point_ms: int, loads: int, rounds: int) -> None:
    """`loads` is the length of a frame's walk, or 0 for as many as fit."""
    ceiling = ceiling_or_skip(gpu, max_mib)
    nodes = gpu.buffer(ceiling // 4, np.uint32, scratch=True)
    points: list[tuple[int, float, int, Result]] = []
    nanoseconds = 100.0
    for size in ladder(4 << 10, ceiling):
        # Frames are as long as may be, because each dispatch begins with an empty L1 cache.
        fitting = min(max(_LEAST_TURNS, int(1e5 * point_ms / nanoseconds / LOADS_A_TURN) | 1), _MOST_TURNS)
        turns = -(-loads // LOADS_A_TURN) or fitting
        timed = walked(gpu, nodes, size, turns, point_ms / 1e3, rounds)
        nanoseconds = 1e9 * timed.seconds / (turns * LOADS_A_TURN)
        points.append((size >> 10, nanoseconds, turns * LOADS_A_TURN, timed))
    assert len({timed.clock for *_, timed in points}) == 1, "the timestamps kept time for only part of the sweep"

    curve = [(kib, nanoseconds) for kib, nanoseconds, *_ in points]
    levels = plateaus.latency_levels(curve, _LEAST_MEMORY_KIB)
    caches = {name: level for name, level in levels.items() if name != "memory"}
    _, _, scale, timed = sorted(points[-3:], key=lambda point: point[1])[1]
    score(
        timed,
        ns_per_load=1,
        scale=scale,
        info={name: f"{level.value:.1f} ns to {level.last:,} KiB" for name, level in caches.items()},
        details={
            f"{name}_{key}": round(value, 1)
            for name, level in levels.items()
            for key, value in (("ns", level.value), ("fromKiB", level.first), ("toKiB", level.last))
        },
        curves={"latency": curve},
        # Too small a sweep was asked for, which is no cause for doubt.
        review=["the sweep reached no memory plateau"] * ("memory" not in levels and max_mib >= 128),
        preview=None if "memory" in levels else "no memory plateau",
    )
