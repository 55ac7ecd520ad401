"""Which APIs a `--gpu-api` value means, and what happens when one of them is missing."""

import re
from dataclasses import dataclass

from ..backend import APIS, USUAL_API
from ..errors import GpuError, MangekyoError
from ..info import DeviceInfo
from .discovery import Found
from .selection import NoMatch, api_in, listing, select, terms_of

#: What people may try, and the API that leads there.
_NEAREST = {"gl": "opengl", "vk": "vulkan"} | dict.fromkeys(("wgpu", "dx12", "d3d12", "metal"), "webgpu")


class MissingApi(MangekyoError):
    """One that the run cannot do without."""


@dataclass(frozen=True)
class ApiChoice:
    apis: tuple[str, ...] = (USUAL_API,)
    #: Those that were asked for by name. `all` does without one that is not installed, but not with a broken one.
    named: tuple[str, ...] = ()
    #: The option or the ini setting that chose. Blank if neither did.
    origin: str = ""

    def to_list(self, wanted: str | None) -> list[str]:
        return [api for api in APIS if api in (*self.apis, *map(api_in, terms_of(wanted or "")))]

    def select(self, found: Found, wanted: str | None, allow_translated: bool) -> list[DeviceInfo]:
        for api, problem in found.problems.items():
            if self.origin and (api in self.named or isinstance(problem, GpuError)):
                raise MissingApi(f"{self.origin} {api if api in self.named else 'all'}: {problem}")
            if api not in self.apis:
                raise problem
        if len(found.problems) == len(self.to_list(wanted)):
            raise found.problems[self.apis[0]]
        try:
            chosen = select(found.devices, wanted, allow_translated, self.apis)
        except NoMatch as mismatch:
            if not self.named:
                raise
            raise MissingApi(f"{self.origin} {','.join(self.named)}: {mismatch}") from None
        for api in self.named:
            if all(device.api != api for device in chosen):
                lack = f"{self.origin} {api}: no selected card has {APIS[api]}; choose one with --gpu"
                raise MissingApi("\n  ".join([f"{lack}. The devices are:", *listing(found.devices)]))
        return chosen


def api_choice(text: str, origin: str) -> ApiChoice:
    terms = re.findall(r"[^\s,\"']+", text.lower())
    for term in terms or [""]:
        if term not in (*APIS, "all"):
            hint = f". The nearest is {_NEAREST[term]}" if _NEAREST.get(term) in APIS else ""
            raise NoMatch(f"{origin}: expected {', '.join(APIS)}, all, or a comma list of these, not {term!r}{hint}")
    named = tuple(api for api in APIS if api in terms)
    return ApiChoice(tuple(APIS) if "all" in terms else named, named, origin)
