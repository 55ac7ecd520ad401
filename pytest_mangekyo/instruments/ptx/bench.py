"""Checks and times the variants on one open device."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...backend.cuda.card import CudaCard
from . import assembly, inputs, kernel, proof
from .assembly import Built, Rejected
from .chain import CONSTANTS, Chain, Closer
from .context import ChainLaunch, CudaContext
from .finding import Check, Finding, Status
from .reference.lookup import reference_for
from .variant import Variant

#: The first pass waits for loads and fills the instruction cache, and is dropped.
PASSES, TRIPS = 1 + 9, 32
#: The clock runs on while the card serves another context, so only the fastest passes count.
_ROUNDS = 5
#: Since Volta, no result can be used sooner than 4 cycles after its instruction. Faster links are no chain.
_LEAST_LINK_CYCLES = 3.5
#: A trip's own count, comparison and branch, each a cycle on one of four schedulers.
_LOOP_CYCLES_A_WARP = 3 / 4
_WARPS = kernel.THREADS // kernel.WARP
_LENGTHY = max(kernel.LINKS, key=kernel.LINKS.__getitem__)


class ChainTimer:
    def __init__(self, card: CudaCard) -> None:
        self._slots = np.zeros((kernel.THREADS, kernel.SLOTS), np.uint64)
        self._clocks = np.zeros((PASSES, _WARPS, 2), np.uint32)
        self._device = CudaContext(card.ordinal, self._slots.nbytes, self._clocks.nbytes)
        self._target = self._newest_target(card)
        self._closers: dict[Variant, Finding] = {}

    def _newest_target(self, card: CudaCard) -> kernel.PtxTarget:
        """CUDA 13.0 brought PTX 9.0, and so on, but not every CUDA brought a PTX."""
        major, minor = card.cuda
        while True:
            target = kernel.PtxTarget(card.architecture, (major - 4, minor))
            try:
                self._device.assemble(kernel.empty(target))
            except Rejected:
                if not minor:
                    raise
                minor -= 1
            else:
                return target

    def build(self, variant: Variant) -> list[Built] | Finding:
        """Any thread may call it."""
        try:
            built = assembly.build(variant, self._target, self._device.assemble)
        except Rejected as rejection:
            return Finding(Status.REJECTED, str(rejection))
        return built or Finding(Status.UNCHAINED, "a chain needs a destination and a source register")

    def measure(self, built: list[Built] | Finding) -> Finding:
        """The least latency and the most throughput that any of a variant's chains shows."""
        if isinstance(built, Finding):
            return built
        found = list(map(self._measure, built))
        timed = [(each, one.chain) for each, one in zip(found, built, strict=True) if each.status == Status.TIMED]
        if found[0].status != Status.TIMED or any(each.status == Status.WRONG for each in found):
            return next((each for each in found if each.status == Status.WRONG), found[0])
        # To a tenth of a cycle, so that a tie goes to the first in every run.
        best = min((each for each, chain in timed if chain.strands == 1), key=lambda it: round(it.latency or 0, 1))
        return replace(best, throughput=max(each.throughput or 0 for each, _ in timed))

    def _measure(self, built: Built) -> Finding:
        chain = built.chain
        with self._device.loaded(built.cubin) as module:
            check, problem = self._check(module, chain)
            if problem:
                return Finding(Status.WRONG, problem, check)
            if built.is_folded:
                left = max(built.size, 0)
                return Finding(Status.FOLDED, f"the compiler left {left:.2g} machine instructions a link", check)
            alone, crowded = (self._link_cycles(module, chain, threads) for threads in (kernel.WARP, kernel.THREADS))
        link, crowded_link = float(np.median(alone)), float(crowded[0])
        cost = self._cost(chain.closer) if chain.closer else 0.0
        if min(link, crowded_link) <= 0:
            return Finding(Status.FAILED, "the longer chain took no longer than the shorter", check)
        if cost is None:
            return Finding(Status.FAILED, "the instruction that closes its chain could not be timed", check)
        if chain.strands == 1 and link < _LEAST_LINK_CYCLES + cost / 2:
            return Finding(Status.FOLDED, "its links ran too fast to have waited for each other", check)
        found = Finding(
            Status.TIMED,
            check=check,
            rounds=tuple(map(float, alone - cost)),
            throughput=kernel.THREADS / crowded_link,
            size=built.size,
            form=str(chain.form),
            carried=chain.carried + 1,
            code=hashlib.sha256(built.cubin).hexdigest()[:16],
        )
        return replace(found, closer=chain.closer.name, closer_cycles=cost) if chain.closer else found

    def _cost(self, closer: Closer) -> float | None:
        variant = closer.timed_as
        if variant not in self._closers:
            # Stands while it is measured, in case it needs itself.
            self._closers[variant] = Finding(Status.FAILED)
            self._closers[variant] = self.measure(self.build(variant))
        return self._closers[variant].latency

    def _run(self, module: Any, launch: ChainLaunch, lanes: proof.Lanes) -> None:
        self._clocks[:] = self._slots[:] = 0
        self._slots[: launch.threads, : len(lanes[0])] = np.array(lanes, np.uint64)
        self._slots[:, kernel.CONSTANTS_AT : kernel.STEP_AT] = list(CONSTANTS.values())
        self._device.run(module, launch, self._slots, self._clocks)

    def _check(self, module: Any, chain: Chain) -> tuple[Check, str | None]:
        if (reference := reference_for(chain.variant)) is None:
            return Check.NONE, None
        lanes, links = inputs.awkward(chain.variant), kernel.LINKS[_LENGTHY] // chain.strands
        self._run(module, ChainLaunch(_LENGTHY, len(lanes), passes=1, trips=1), lanes)
        steps = self._slots[: len(lanes), kernel.STEP_AT].tolist()
        ends = self._slots[:, kernel.END_AT : kernel.END_AT + chain.strands]
        check = Check.EXACT if reference.is_exact else Check.BOUND
        if problem := proof.step_problem(reference, lanes, steps):
            return check, problem
        if not reference.is_exact or (expected := proof.chain_ends(reference, chain, lanes, links)) is None:
            return check, None
        for wanted, strands in zip(expected, ends, strict=False):
            if others := set(strands.tolist()) - {wanted}:
                return Check.CHAIN, f"a chain of {links} ended on {min(others):#x}, not {wanted:#x}"
        return Check.CHAIN, None

    def _link_cycles(self, module: Any, chain: Chain, threads: int) -> NDArray[np.float64]:
        """The slope between the two lengths, for each of the fastest passes in order."""
        cycles = []
        for name in kernel.LINKS:
            self._run(module, ChainLaunch(name, threads, PASSES, TRIPS), [inputs.steady(chain.variant)])
            readings = self._clocks[1:, : threads // kernel.WARP]
            # The counter has 32 bits and wraps.
            since = (readings - readings[:, :1, :1]).view(np.int32).astype(np.int64)
            cycles.append(since[..., 1].max(axis=1) - since[..., 0].min(axis=1))
        few, many = kernel.LINKS.values()
        brief, lengthy = cycles[0].min() / TRIPS, np.sort(cycles[1])[:_ROUNDS] / TRIPS
        slope = (lengthy - brief) / (many - few)
        if chain.strands == 1:
            return slope
        # With no stall left to hide it, the short loop loses more to its branch than the long one, which flatters
        # the slope: Hopper's fp32 came out 6% above the hardware's limit. So the loop gets only its own cycles back.
        return np.maximum(slope, (lengthy - _LOOP_CYCLES_A_WARP * threads / kernel.WARP) / many)
