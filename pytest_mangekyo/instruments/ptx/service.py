"""Runs in the child, where an instruction that crashes or hangs costs one variant."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from ...backend.cuda import driver
from ...backend.cuda.card import CudaCard
from .finding import Finding
from .variant import Variant

_MOST_THREADS = 16


class PtxService:
    def __init__(self, notify: Callable[[Finding], None]) -> None:
        self._notify = notify

    def cards(self) -> list[CudaCard]:
        return driver.cards()

    def open(self, card: CudaCard) -> None:
        # Listing the cards should not wait for numpy.
        from .bench import ChainTimer

        self._bench = ChainTimer(card)

    def time(self, variants: list[Variant], ahead: bool) -> None:
        """Sends each finding as it is made, in order. Assembling takes most of the time, so it may run ahead."""
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            for built in (pool.map if ahead else map)(self._bench.build, variants):
                self._notify(self._bench.measure(built))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
