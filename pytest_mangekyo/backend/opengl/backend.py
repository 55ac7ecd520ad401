"""OpenGL behind the protocol."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from ...errors import GpuError
from ...info import DeviceInfo
from ...job.plan import Step
from ..protocol import Backend, Timer
from ..settings import Settings
from ..watchdog import Watchdog
from .api import asked, forget_errors, gl, raise_errors
from .context import current_context, each_context, follow_vulkan, log_errors
from .description import MEMORY_INFO, described
from .frame import OpenGlFrame
from .khronos import GL
from .memory import OpenGlMemory
from .programs import Programs


class OpenGlBackend(Backend):
    @staticmethod
    def devices(settings: Settings) -> list[DeviceInfo]:
        found: list[DeviceInfo] = []
        for place, context in each_context():
            info = described(context, place)
            found.append(replace(info, _occurrence=sum(other._identity == info._identity for other in found)))
        return found

    def __init__(self, wanted: DeviceInfo, settings: Settings, watchdog: Watchdog) -> None:
        self._context = current_context(wanted._place)
        if described(self._context, wanted._place)._identity != wanted._identity:
            raise GpuError("the driver no longer lists this device")
        # A driver may object to a question that it does not know, of moderngl's or of ours.
        forget_errors()
        log_errors()
        follow_vulkan()
        self._watchdog, self._is_software = watchdog, wanted.software
        self._memory = OpenGlMemory(wanted, watchdog, MEMORY_INFO in self._context.extensions)
        self._programs = Programs(watchdog)

    @property
    def timer(self) -> Timer:
        return Timer(1e-9, asked(gl.GetQueryiv, GL.TIMESTAMP, GL.QUERY_COUNTER_BITS))

    @property
    def memory(self) -> OpenGlMemory:
        return self._memory

    def bind(self, owner: ExitStack, steps: Sequence[Step]) -> OpenGlFrame:
        return OpenGlFrame(owner, self._programs, self._memory, steps, self._watchdog, self._is_software)

    def check(self) -> None:
        if self._context:
            raise_errors()

    def census(self) -> dict[str, int]:
        return {"buffers": len(self._memory), "pipelines": len(self._programs)}

    def release(self) -> None:
        self._memory.free_all()
        self._programs.clear()

    def close(self) -> None:
        self._programs.clear()
        self._memory.close()
        raise_errors()
        self._context.release()
        self._context = None


BACKEND = OpenGlBackend
