"""Reads a card's vitals from every source that knows some."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ..info import DeviceInfo
from . import nvml, pci
from .recorder import sensors_of
from .sample import PcieLink
from .vitals import Vitals

_Answer = TypeVar("_Answer")
#: Without persistence mode, NVIDIA's driver takes a few seconds to wake each card.
PATIENCE_SECONDS = 30.0
SILENT = Vitals(problem=f"its sensors gave no answer for {PATIENCE_SECONDS:g} s")
#: A card averages its load over up to a second, so work that has just ended still shows.
_SETTLING_SECONDS, _STEP_SECONDS = 2.0, 0.25
#: A desktop's own drawing stays under this.
BUSY_FROM = 0.5


def patiently(ask: Callable[[], _Answer], otherwise: _Answer) -> _Answer:
    """A sick driver may never answer."""
    answers: queue.SimpleQueue[_Answer | Exception] = queue.SimpleQueue()

    def answer() -> None:
        try:
            answers.put(ask())
        except Exception as error:
            answers.put(error)

    threading.Thread(target=answer, daemon=True).start()
    with contextlib.suppress(queue.Empty):
        if isinstance(found := answers.get(timeout=PATIENCE_SECONDS), Exception):
            raise found
        return found
    return otherwise


def vitals_of(device: DeviceInfo, *, is_idle: bool) -> Vitals:
    """`is_idle` says that we have not opened the card yet, so that any load on it is another program's."""
    return patiently(lambda: _read(device, is_idle), SILENT)


def _read(device: DeviceInfo, is_idle: bool) -> Vitals:
    if sensors := sensors_of(device):
        found, deadline = sensors.vitals(), time.monotonic() + _SETTLING_SECONDS
        while is_idle and (found.busy or 0) >= BUSY_FROM and not found.rivals and time.monotonic() < deadline:
            time.sleep(_STEP_SECONDS)
            found = sensors.vitals()
    else:
        found = Vitals(problem=nvml.problem() if (device.driver, device.kind) == ("NVIDIA", "discrete") else "")
    if not is_idle:
        found = replace(found, busy=None, rivals=None)
    if device.kind != "discrete" or not found.uses_pcie:
        return replace(found, uses_pcie=False, link=None, card_link=None, shared_link=None)
    link, card, slot = pci.links(device.pci) if device.pci else (None, None, None)
    # NVML lowers the card's width to the slot's, and some cards offer the bus a lower speed while they idle.
    card = PcieLink(*map(max, card, found.card_link)) if card and found.card_link else card
    return replace(found, link=found.link or link, card_link=card or found.card_link, slot_link=slot)
