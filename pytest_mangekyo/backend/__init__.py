"""One folder for each API, behind `protocol.Backend`. A back end is loaded only in a device's process."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .protocol import Backend

#: Each API's folder, with its name as people write it.
APIS = {"vulkan": "Vulkan"}


def load(api: str) -> "type[Backend]":
    return import_module(f".{api}.backend", __name__).BACKEND
