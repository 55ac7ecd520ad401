"""What a translation needs to know of this machine. Nothing is probed until it is asked for."""

import os
import sys
from functools import cached_property
from importlib.util import find_spec

from ...backend import APIS, GRAPHICS_APIS, ROUTES, USUAL_API
from ...backend.settings import Settings
from ...device.apis import ApiChoice, MissingApi, api_choice
from ...device.discovery import Found, discover, discover_on
from ...device.selection import NoMatch, select
from ...errors import MangekyoError
from ...info import DeviceInfo
from ...plugin.command_line import ENVIRONMENT
from .request import BadRequest, Request

_HOMES = {"dx12": "Windows", "metal": "macOS"}


class Probe:
    @cached_property
    def devices(self) -> list[DeviceInfo]:
        return discover()

    @cached_property
    def on_all_apis(self) -> Found:
        return discover_on(APIS)

    @cached_property
    def why_no_window(self) -> str | None:
        if sys.platform not in ("win32", "darwin") and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
            return "there is no display"
        return None if find_spec("glfw") else 'a window needs GLFW (pip install "pytest-mangekyo[window]")'

    @cached_property
    def why_no_capture(self) -> str | None:
        try:
            discover(Settings(renderdoc=True))
        except MangekyoError as problem:
            return str(problem).rstrip(".")
        return None

    def chosen(self, request: Request, unnamed: str | None = None, *, on_each_api: bool = False) -> list[DeviceInfo]:
        """Those that --gpu names. Failing that, `unnamed`, $MANGEKYO_GPU, or the best."""
        wanted = request.take("--gpu") or unnamed or os.environ.get(ENVIRONMENT, "").strip() or None
        backend, allows_translated = request.take("--backend", "auto"), bool(request.take("--gpu-translated"))
        try:
            apis = _apis(backend, request.take("--gpu-api"), on_each_api)
            if apis.to_list(wanted) == [USUAL_API]:
                return select(self.devices, wanted, allows_translated)
            problems = {api: why for api, why in self.on_all_apis.problems.items() if api in apis.to_list(wanted)}
            devices = [one for one in self.on_all_apis.devices if _is_reached(one, backend)]
            if backend in ROUTES and not problems and all(one._route != backend for one in devices):
                raise BadRequest(
                    f"--backend {backend}: wgpu finds no {ROUTES[backend]} device; it needs {_HOMES[backend]}"
                )
            return apis.select(Found(devices, problems), wanted, allows_translated)
        except (NoMatch, MissingApi) as problem:
            raise BadRequest(str(problem)) from None


def _apis(backend: str, gpu_api: str | None, on_each_api: bool) -> ApiChoice:
    if gpu_api and backend != "auto":
        raise BadRequest("give --backend or --gpu-api, not both")
    if gpu_api:
        return api_choice(gpu_api, "--gpu-api")
    if backend == "all" or (backend == "auto" and on_each_api):
        # gpu_benchmark's suites draw, which CUDA cannot.
        return ApiChoice(GRAPHICS_APIS, origin="--backend" if backend == "all" else "--gpu-api")
    return ApiChoice() if backend == "auto" else api_choice("webgpu" if backend in ROUTES else backend, "--backend")


def _is_reached(device: DeviceInfo, backend: str) -> bool:
    """Other APIs' devices stay, since they number the cards."""
    return backend not in ROUTES or device.api != "webgpu" or device._route == backend
