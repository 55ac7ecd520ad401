"""Lists the devices from short-lived children, so that a broken driver cannot take pytest down."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass

from ..backend import APIS, USUAL_API
from ..backend.settings import Settings
from ..errors import GpuError, MangekyoError
from ..info import DeviceInfo
from ..process.child import Child, ChildLost
from .cards import by_card
from .connection import SERVICE, START_SECONDS
from .naming import named


@dataclass(frozen=True)
class Found:
    #: Card by card, the best first. Vulkan's are among them even if it was not asked for, since they number the cards.
    devices: list[DeviceInfo]
    #: By API, why it has no device: Unsupported if it is missing, and GpuError if it is broken.
    problems: dict[str, MangekyoError]


def discover(settings: Settings | None = None) -> list[DeviceInfo]:
    """Vulkan's. Raises Unsupported if there is none, and GpuError if a driver is broken or a layer is missing."""
    found = discover_on([USUAL_API], settings)
    if found.problems:
        raise found.problems[USUAL_API]
    return found.devices


def discover_on(apis: Collection[str], settings: Settings | None = None) -> Found:
    listed: dict[str, list[DeviceInfo]] = {}
    problems: dict[str, MangekyoError] = {}
    with ExitStack() as cleanup:
        # All start before any is asked, so that they start side by side.
        children = {api: Child(SERVICE) for api in APIS if api in apis or api == USUAL_API}
        for child in children.values():
            cleanup.callback(child.kill)
        for api, child in children.items():
            wanted = settings if settings and api in apis else Settings()
            try:
                listed[api] = child.call("devices", api, wanted, patience=START_SECONDS)
            except ChildLost as loss:
                article = "an" if api[0] in "aeiou" else "a"
                problems[api] = GpuError(f"while listing the devices, {article} {APIS[api]} driver {loss}")
            except MangekyoError as problem:
                problems[api] = problem
    cards = named(listed.pop(USUAL_API, []))
    return Found(by_card(cards, listed.values()), {api: problems[api] for api in problems if api in apis})
