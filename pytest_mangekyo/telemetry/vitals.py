"""What a card says of its identity, settings and errors. A figure that it does not report is None."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

CORRECTED, UNCORRECTED = "corrected ECC errors", "uncorrected ECC errors"
REMAPPED, REPLAYS = "remapped rows", "PCIe replays"


@dataclass(frozen=True, kw_only=True)
class Vitals:
    #: Blank where nothing reads the card's sensors.
    source: str = ""
    #: Why not, if something should have.
    problem: str = ""
    serial: str | None = None
    vbios: str | None = None
    top_mhz: float | None = None
    boosts_freely: bool = False
    tells_throttling: bool = True
    #: Watts: the limit in force, and the one that the card ships with.
    power_limit: float | None = None
    default_power_limit: float | None = None
    #: The share of the last moment in which anyone's work ran.
    busy: float | None = None
    rivals: Sequence[str] | None = None
    #: By the names above. They only rise, until the driver is loaded again.
    counters: Mapping[str, int] = field(default_factory=dict)
    #: Whether bad memory waits for a reset to be taken out of use, and whether there was no spare for it.
    remap_pending: bool = False
    remap_failed: bool = False
    ecc_off: bool = False
    #: Each a generation and a count of lanes: the link at this moment, and the most that either end can do.
    link: Sequence[int] | None = None
    card_link: Sequence[int] | None = None
    slot_link: Sequence[int] | None = None
    #: The most that the two can do together, which the driver may know even where the slot cannot be seen.
    shared_link: Sequence[int] | None = None
    uses_pcie: bool = True


def is_lowered(power_limit: float | None, default: float | None) -> bool:
    """Drivers round a limit to their own steps."""
    return bool(power_limit and default and power_limit < 0.98 * default)
