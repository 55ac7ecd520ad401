"""The liquid on a device: its buffers, and the passes over them."""

from pathlib import Path
from typing import Any

import numpy as np

from pytest_mangekyo import Buffer, Gpu, Job, Result

from .. import SHADERS
from .bodies import BODY
from .scenes import MPM, State, Tank

FOLDER = SHADERS / "liquid"
NODE = np.dtype([("velocity", np.float32, 3), ("mass", np.int32)])
_SCAN_BLOCK, _SCAN_GROUP = 1024, 256
#: So many that their atomics do not queue.
_SCALES = 1024


def shader(name: str) -> Path:
    return FOLDER / f"{name}.spv"


def chain(passes: list[Job]) -> Job:
    return passes[0].then(*passes[1:])


def scan(gpu: Gpu, counts: Buffer, starts: Buffer) -> list[Job]:
    """The passes of an exclusive prefix sum of any length."""
    blocks = -(-counts.shape[0] // _SCAN_BLOCK)
    totals = gpu.buffer(blocks, np.uint32)
    own = gpu.job(shader("scan_blocks"), threads=blocks * _SCAN_GROUP, counts=counts, starts=starts, totals=totals)
    if blocks == 1:
        return [own]
    block_starts = gpu.buffer(blocks, np.uint32)
    spread = gpu.job(shader("scan_spread"), threads=counts.shape[0], block_starts=block_starts, starts=starts)
    return [own, *scan(gpu, totals, block_starts), spread]


class Liquid:
    def __init__(self, gpu: Gpu, tank: Tank, start: State) -> None:
        self.gpu, self.tank, self.count = gpu, tank, len(start.places)
        self.body_count = len(start.bodies)
        self._constants = dict(
            cells=tank.cells,
            particles=self.count,
            low=tank.low,
            high=tank.high,
            gravity=tank.gravity,
            stiffness=tank.stiffness,
            body_count=self.body_count,
            rows=start.motions.shape[1],
        )
        self.places, self.motions = gpu.buffer(start.places), gpu.buffer(start.motions.swapaxes(0, 1))
        # No buffer may be empty.
        self.first_bodies = start.bodies if self.body_count else np.zeros(1, BODY)
        self.bodies = gpu.buffer(self.first_bodies)
        self.impulses = gpu.buffer((len(self.first_bodies), 2, 3), np.int32)
        self.overflows = gpu.buffer(1, np.uint32)
        self._particles = dict(places=self.places, motions=self.motions)
        self._coupling = dict(bodies=self.bodies, impulses=self.impulses)
        self._bins = dict(zip(("bins_x", "bins_yz"), tank.solver.bins, strict=True))
        self._starts = gpu.buffer(int(tank.bins.prod()), np.uint32)
        self._sorted_places = gpu.buffer(start.places.shape, np.float32)
        self._sorted_motions = gpu.buffer(self.motions.shape, np.float32)
        self.sort = self._sort()
        #: Those of a substep after the sort, by the name of their shader.
        self.passes = self._mpm() if tank.solver is MPM else self._sph()

    def job(self, name: str, threads: int | tuple[int, int] | None = None, /, **arguments: Any) -> Job:
        return self.gpu.job(shader(name), threads=threads or self.count, **self._constants, **arguments)

    @property
    def substeps(self) -> Job:
        """Those of one frame. MPM sorts only for speed, so once is enough."""
        passes, count = list(self.passes.values()), self.tank.solver.substeps
        return chain([self.sort, *passes * count] if self.tank.solver is MPM else [self.sort, *passes] * count)

    def restart(self, start: State, frames: Buffer, period: int) -> Job:
        first = dict(first_places=start.places, first_bodies=self.first_bodies)
        return self.job("restart", frames=frames, period=period, **first, **self._particles, **self._coupling)

    def state(self, result: Result) -> State:
        particles = result[self.places], result[self.motions].swapaxes(0, 1)
        if not self.body_count:
            return State(*particles, np.zeros(0, BODY), np.zeros((0, 2, 3), np.int32))
        return State(*particles, result[self.bodies], result[self.impulses])

    def _moving_bodies(self) -> dict[str, Job]:
        return {"bodies": self.job("bodies", 1, overflows=self.overflows, **self._coupling)} if self.body_count else {}

    def _sort(self) -> Job:
        counts = self.gpu.buffer(self._starts.shape, np.uint32)
        tickets, listed = (self.gpu.buffer(self.count, np.uint32) for _ in range(2))
        tally: dict[str, Any] = dict(places=self.places, counts=counts, tickets=tickets, **self._bins)
        moved = dict(sorted_places=self._sorted_places, sorted_motions=self._sorted_motions, **self._particles)
        sort = self.job("sort_count", **tally).then(
            *scan(self.gpu, counts, self._starts),
            self.job("sort_scatter", starts=self._starts, listed=listed, **tally),
            self.job("sort_order", starts=self._starts, listed=listed, **moved, **self._bins),
        )
        return sort.then(self.job("mpm_settle", 4 * self.count, **moved)) if self.tank.solver is MPM else sort

    def _mpm(self) -> dict[str, Job]:
        shape = self.tank.cells[::-1]
        sums, nodes = self.gpu.buffer((*shape, 4), np.int32), self.gpu.buffer(shape, NODE)
        tallies = dict(weighed=self.gpu.buffer(_SCALES, np.int32), overflows=self.overflows)
        return {
            "mpm_scatter": self.job("mpm_scatter", sums=sums, **self._particles),
            "mpm_grid": self.job("mpm_grid", int(np.prod(shape)), sums=sums, nodes=nodes, **tallies),
            **self._moving_bodies(),
            "mpm_gather": self.job("mpm_gather", nodes=nodes, **self._particles, **self._coupling),
        }

    def _sph(self) -> dict[str, Job]:
        found = dict(
            runs=self.gpu.buffer((9, self.count, 2), np.uint32),
            pressed=self.gpu.buffer((self.count, 4), np.float32),
            densities=self.gpu.buffer(self.count, np.float32),
        )
        search = dict(starts=self._starts, sorted_places=self._sorted_places, **self._bins)
        particles = dict(sorted_motions=self._sorted_motions, **self._particles)
        return {
            "sph_density": self.job("sph_density", **search, **found),
            **self._moving_bodies(),
            "sph_forces": self.job("sph_forces", **found, **particles, **self._coupling),
        }
