"""Takes stock of one host: the devices that its drivers list, and the cards that they do not."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..backend.settings import Settings
from ..device.discovery import discover_on
from ..device.lock import lane_of, lock_name
from ..device.selection import KINDS, NoMatch, asks_for_software, cards_of, select, terms_of
from ..errors import GpuError, Unsupported
from ..info import DeviceInfo, card_id
from ..telemetry import nvml, pci
from ..telemetry.probe import patiently

CHECKED_APIS = ("vulkan", "cuda")


@dataclass(frozen=True)
class ListedCard:
    id: str
    model: str
    kind: str
    driver: str
    memory_bytes: int
    pci: str | None = None
    uuid: str = ""
    #: Alike for one card under two drivers.
    hardware: str = ""
    #: Blank for a device that does not run beside others.
    lane: str = ""
    #: Its API, by the id that it has there.
    devices: Mapping[str, str] = field(default_factory=dict)

    @property
    def apis(self) -> list[str]:
        return list(self.devices.values())

    @property
    def software(self) -> bool:
        return self.kind == "software"


@dataclass(frozen=True)
class Survey:
    """Plain data, since it comes from another machine in a fleet."""

    #: Those that were selected.
    cards: Sequence[ListedCard] = ()
    #: The ids of every device, and whether any is a real card.
    listed: Sequence[str] = ()
    has_hardware: bool = False
    #: The ids of the real cards that were not selected.
    left_out: Sequence[str] = ()
    wants_software: bool = False
    #: Why no device could be listed; and why --gpu matches none.
    problem: str = ""
    mismatch: str = ""
    #: By API, why it is there but does not work; and why CUDA is not there.
    broken: Mapping[str, str] = field(default_factory=dict)
    without_cuda: str = ""
    #: Cards that no API lists, and the makers of those that it does.
    unlisted: Sequence[pci.BusCard] = ()
    listed_makers: Sequence[str] = ()
    #: Why the bus could not be searched.
    bus_problem: str = ""


def survey(
    wanted: str | None, allow_translated: bool, settings: Settings, apis: Sequence[str] = CHECKED_APIS
) -> tuple[Survey, list[DeviceInfo]]:
    discovered, chosen, mismatch = discover_on(apis, settings), [], ""
    found, problems = [device for device in discovered.devices if device.api in apis], discovered.problems
    for term in terms_of(wanted or "hardware") or [""] if found else ():
        try:
            chosen += select(found, term or ",", allow_translated)
        except NoMatch as error:
            # Having no device of a kind is what a check is there to find, and no mistake of the user's.
            mismatch = mismatch if term in KINDS else str(error)
    chosen = [device for device in found if device in chosen]
    hardware = [device for device in found if not device.software]
    takes_software = asks_for_software(found, wanted) and "hardware" not in terms_of(wanted or "")
    wants_software = takes_software or bool(hardware and any(each.software for each in chosen))
    taken = set(map(lock_name, chosen))
    left_out = (card_id(device) for device in hardware if lock_name(device) not in taken and not device.translated)
    stock = Survey(
        cards=list(map(_listed, cards_of(chosen))),
        listed=list(dict.fromkeys(map(card_id, found))),
        has_hardware=bool(hardware),
        left_out=list(dict.fromkeys(left_out)),
        wants_software=wants_software,
        problem="" if found else str(problems.get(apis[0], "")),
        broken={api: str(problem) for api, problem in problems.items() if isinstance(problem, GpuError)},
        without_cuda=str(lack) if isinstance(lack := problems.get("cuda"), Unsupported) else "",
        mismatch=mismatch,
    )
    is_of_software = wants_software and all(device.software for device in chosen)
    return stock if is_of_software else with_the_bus(stock, hardware), chosen


def _listed(card: Sequence[DeviceInfo]) -> ListedCard:
    device = card[0]
    driver = f"{device.driver} {device.driver_version}".strip()
    facts = (device.memory_bytes, device.pci, device.uuid, lock_name(device), lane_of(device))
    return ListedCard(card_id(device), device.name, device.kind, driver, *facts, {one.id: one.api for one in card})


def with_the_bus(stock: Survey, hardware: Sequence[DeviceInfo]) -> Survey:
    on_bus = list(_on_the_bus())
    known = {card.address for card in on_bus}
    hardware = [device for device in hardware if device.kind != "integrated" or device.pci in known]
    addresses = {device.pci for device in hardware}
    if not on_bus:
        return replace(stock, bus_problem="the system shows no card on a PCI bus" * bool(hardware))
    if not addresses <= known:
        usable, listed = sum(not card.is_withheld for card in on_bus), len(set(map(lock_name, hardware)))
        problem = f"the PCI bus has {usable} and the drivers list {listed}, at addresses that do not match"
        return replace(stock, bus_problem=problem * (usable > listed))
    return replace(
        stock,
        unlisted=[card for card in on_bus if card.address not in addresses],
        listed_makers=sorted({card.maker for card in on_bus if card.address in addresses}),
    )


def _on_the_bus() -> Iterator[pci.BusCard]:
    """NVML knows its own cards where there is no sysfs, and lists only those that this process may use."""
    managed: list[str] = patiently(nvml.addresses, [])
    shown = pci.cards()
    yield from (pci.BusCard(address, "NVIDIA", "nvidia", is_withheld=False) for address in managed)
    # A sandbox may show the host's cards without their drivers, even the one that works.
    hides_drivers = any(card.address in managed and not card.driver for card in shown)
    for card in shown:
        if card.address not in managed:
            yield replace(card, is_withheld=card.is_withheld or hides_drivers)
