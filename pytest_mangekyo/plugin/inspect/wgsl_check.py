"""Has wgpu compile WGSL for `mangekyo inspect`. That takes a device, and any will do."""

from functools import cached_property

from ...backend.settings import Settings
from ...device.connection import Connection
from ...device.discovery import discover_on
from ...errors import GpuError, ShaderError
from ...terminal import warn


class WgslCheck:
    @cached_property
    def _connection(self) -> Connection | None:
        found = discover_on(["webgpu"])
        if problem := found.problems.get("webgpu"):
            warn(f"WGSL is checked only for its syntax and its declarations, since {problem}")
            return None
        # The one with the most features refuses the least.
        device = max((one for one in found.devices if one.api == "webgpu"), key=lambda one: len(one.features))
        return Connection(device, Settings(), lambda _: None)

    def __call__(self, name: str, source: str) -> None:
        if not (connection := self._connection):
            return
        try:
            if not connection.is_open:
                connection.open()
            objection = connection.session.backend.objection_to(name, source)
        except GpuError as crash:
            objection = f"{name}: {crash}"
        if objection:
            raise ShaderError(objection)

    def close(self) -> None:
        if connection := vars(self).get("_connection"):
            connection.kill()
