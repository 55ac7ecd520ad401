"""An open device, and submissions to it."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import wgpu

from ...errors import GpuError
from ...info import DeviceInfo
from ...measure.clock import Reading
from ..watchdog import Watchdog
from . import native
from .adapters import wanted_features
from .encoding import Call, command_buffer


class Device:
    def __init__(self, adapter: Any, info: DeviceInfo, watchdog: Watchdog) -> None:
        self.info, self.watchdog = info, watchdog
        try:
            self.handle = adapter.request_device_sync(required_features=wanted_features(adapter))
        except RuntimeError as error:
            raise GpuError(f"wgpu cannot open the device: {error}") from None
        #: wgpu can wait only without a limit, so another thread does that.
        self.waiter = ThreadPoolExecutor(1)

    def buffer(self, nbytes: int, usage: int, contents: bytes | bytearray | None = None) -> Any:
        made = self.handle.create_buffer(size=nbytes, usage=usage | wgpu.BufferUsage.COPY_DST)
        if contents:
            self.handle.queue.write_buffer(made, 0, contents)
        return made

    def execute(self, what: str, calls: Sequence[Call], fetched: tuple[Any, int] | None = None) -> bytearray:
        """Submits and waits."""
        submission = WebGpuSubmission(self, what, calls, fetched)
        submission.submit()
        return submission.finish()[1]

    def close(self) -> None:
        self.waiter.shutdown()
        self.handle.destroy()
        # wgpu reports the end of a device as its loss.
        native.forget_objections()


class WebGpuSubmission:
    def __init__(self, device: Device, what: str, calls: Sequence[Call], fetched: tuple[Any, int] | None) -> None:
        """`fetched` is a buffer that the calls fill for the host, and how many of its bytes."""
        self._device, self._what, self._calls, self._fetched = device, what, calls, fetched

    def submit(self) -> None:
        device = self._device.handle
        commands = command_buffer(device, self._calls)
        # wgpu would end the process over an invalid command buffer, and say less.
        native.raise_objections(f"wgpu refuses {self._what}")
        self._submitted = time.perf_counter()
        self._index = native.submit(device, commands)
        self._completion = native.Completion(device, self._fetched)
        self._waiting: Future[None] | None = None

    def wait(self) -> Reading:
        """What is fetched are the timestamps."""
        times, fetched = self.finish()
        return Reading(self._submitted, *times, memoryview(fetched).cast("Q").tolist() or None)

    def finish(self) -> tuple[tuple[float | None, float], bytearray]:
        times = self._device.watchdog.wait(self._what, self._is_done)
        if self._waiting:
            self._waiting.result()
        native.raise_objections(f"{self._what} failed")
        if self._completion.has_failed:
            raise GpuError(f"the device was lost during {self._what}")
        return times, native.taken_from(*self._fetched) if self._fetched else bytearray()

    def _is_done(self, patience: float) -> bool:
        device = self._device
        if patience and not self._waiting:
            self._waiting = device.waiter.submit(native.poll, device.handle, self._index)
        if self._waiting:
            wait([self._waiting], patience)
        if self._completion.status is None:
            native.poll(device.handle)
        return self._completion.status is not None
