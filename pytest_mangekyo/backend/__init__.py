"""One folder for each API, behind `protocol.Backend`. A back end is loaded only in a device's process."""

from importlib import import_module
from typing import TYPE_CHECKING

from ..errors import Unsupported

if TYPE_CHECKING:
    from .protocol import Backend

#: Each API's folder, which is also its extra and its value of --gpu-api, with its name as people write it.
APIS = {
    "vulkan": "Vulkan",
    "opengl": "OpenGL",
    "webgpu": "WebGPU",
    "cuda": "CUDA",
}
#: Those that run SPIR-V, and so the whole suite.
GRAPHICS_APIS = ("vulkan", "opengl", "webgpu")
#: It needs no extra, and gives each card its id and its index.
USUAL_API = "vulkan"
#: The APIs that WebGPU alone leads to, as they go into an id, and as gpu_benchmark writes them.
ROUTES = {"dx12": "DX12", "metal": "Metal"}


def load(api: str) -> "type[Backend]":
    try:
        return import_module(f".{api}.backend", __name__).BACKEND
    except ModuleNotFoundError as absence:
        if api == USUAL_API or (absence.name or __name__).startswith(__name__.partition(".")[0]):
            raise
        raise Unsupported(f'{absence.name} is not installed: pip install "pytest-mangekyo[{api}]"') from None
