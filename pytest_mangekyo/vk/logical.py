"""A logical device with its queue, and command buffers that are recorded once and submitted often."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from ..errors import GpuError
from ..measure.clock import Reading
from .api import call, check, create, ffi, lib, vk
from .physical import PhysicalDevice

_WAIT_SLICE_NS = 50_000_000
_SHADERS = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
_TRANSFERS = vk.VK_PIPELINE_STAGE_TRANSFER_BIT


class Barrier:
    def __init__(self, after: int, written: int, before: int, accessed: int) -> None:
        self._memory = vk.VkMemoryBarrier(srcAccessMask=written, dstAccessMask=accessed)
        self._arguments = (after, before, 0, 1, ffi.addressof(self._memory), 0, ffi.NULL, 0, ffi.NULL)

    def record(self, commands: Any) -> None:
        lib.vkCmdPipelineBarrier(commands, *self._arguments)


_SHADER_ACCESS = vk.VK_ACCESS_SHADER_READ_BIT | vk.VK_ACCESS_SHADER_WRITE_BIT | vk.VK_ACCESS_UNIFORM_READ_BIT
BETWEEN_DISPATCHES = Barrier(_SHADERS, vk.VK_ACCESS_SHADER_WRITE_BIT, _SHADERS, _SHADER_ACCESS)
BEFORE_HOST_READ = Barrier(
    _TRANSFERS, vk.VK_ACCESS_TRANSFER_WRITE_BIT, vk.VK_PIPELINE_STAGE_HOST_BIT, vk.VK_ACCESS_HOST_READ_BIT
)
_BETWEEN_SUBMISSIONS = Barrier(
    _SHADERS | _TRANSFERS,
    vk.VK_ACCESS_SHADER_WRITE_BIT | vk.VK_ACCESS_TRANSFER_WRITE_BIT,
    _SHADERS | _TRANSFERS,
    _SHADER_ACCESS | vk.VK_ACCESS_TRANSFER_READ_BIT | vk.VK_ACCESS_TRANSFER_WRITE_BIT,
)


class Device:
    """Whatever it makes is destroyed by the ExitStack passed in, and only after success.

    After a failure work may still be running, and waiting for it could hang; the process is killed instead.
    """

    def __init__(self, physical: PhysicalDevice, timeout: float, heartbeat: Callable[[], None]) -> None:
        self.physical = physical
        self.timeout = timeout
        self.heartbeat = heartbeat
        priority = ffi.new("float[]", [1.0])
        queue = vk.VkDeviceQueueCreateInfo(
            queueFamilyIndex=physical.queue_family, queueCount=1, pQueuePriorities=priority
        )
        info = vk.VkDeviceCreateInfo(
            pNext=physical.features,
            queueCreateInfoCount=1,
            pQueueCreateInfos=queue,
            ppEnabledExtensionNames=physical.extensions,
        )
        self.handle = create("vkCreateDevice", "VkDevice", physical.handle, info, None)
        self.queue = create("vkGetDeviceQueue", "VkQueue", self.handle, physical.queue_family, 0)

    def make(self, owner: ExitStack, kind: str, info: Any) -> Any:
        handle = create(f"vkCreate{kind}", f"Vk{kind}", self.handle, info, None)
        owner.callback(call, f"vkDestroy{kind}", self.handle, handle, None)
        return handle

    def do(self, what: str, record: Callable[[Any], None]) -> float:
        """Records, submits and waits. Returns the wall seconds that the submission took."""
        owner = ExitStack()
        submission = Submission(self, owner, what, record)
        submission.submit()
        reading = submission.wait()
        owner.close()
        return reading.seen_done - reading.submitted

    def overdue(self, what: str) -> GpuError:
        return GpuError(f"{what} did not finish within {self.timeout:g} s (--gpu-timeout)")

    def close(self) -> None:
        call("vkDestroyDevice", self.handle, None)


class Submission:
    """A command buffer that runs after all earlier ones, between two timestamps where the queue has them."""

    def __init__(self, device: Device, owner: ExitStack, what: str, record: Callable[[Any], None]) -> None:
        self._device = device
        self._what = what
        self._submitted = 0.0
        self._fences = ffi.new("VkFence[]", [device.make(owner, "Fence", vk.VkFenceCreateInfo())])
        self._ticks = ffi.new("uint64_t[2]")
        self._queries = None
        if device.physical.timestamp_bits:
            queries = vk.VkQueryPoolCreateInfo(queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2)
            self._queries = device.make(owner, "QueryPool", queries)

        pool = device.make(
            owner, "CommandPool", vk.VkCommandPoolCreateInfo(queueFamilyIndex=device.physical.queue_family)
        )
        allocation = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        commands = create("vkAllocateCommandBuffers", "VkCommandBuffer", device.handle, allocation)
        call("vkBeginCommandBuffer", commands, vk.VkCommandBufferBeginInfo())
        if self._queries:
            lib.vkCmdResetQueryPool(commands, self._queries, 0, 2)
            # At the bottom of the pipe, so that the clock starts only once earlier submissions have drained.
            lib.vkCmdWriteTimestamp(commands, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, self._queries, 0)
        _BETWEEN_SUBMISSIONS.record(commands)
        record(commands)
        if self._queries:
            lib.vkCmdWriteTimestamp(commands, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, self._queries, 1)
        call("vkEndCommandBuffer", commands)
        self._commands = ffi.new("VkCommandBuffer[]", [commands])
        self._info = vk.VkSubmitInfo(commandBufferCount=1, pCommandBuffers=self._commands)

    def submit(self) -> None:
        self._submitted = time.perf_counter()
        check(
            "vkQueueSubmit",
            lib.vkQueueSubmit(self._device.queue, 1, ffi.addressof(self._info), self._fences[0]),
        )

    def wait(self) -> Reading:
        device = self._device
        began = time.perf_counter()
        last_seen_running = None
        patience = 0
        while True:
            asked = time.perf_counter()
            result = lib.vkWaitForFences(device.handle, 1, self._fences, True, patience)
            now = time.perf_counter()
            check("vkWaitForFences", result)
            device.heartbeat()
            if result == vk.VK_SUCCESS:
                break
            if now - began > device.timeout:
                raise device.overdue(self._what)
            last_seen_running = asked + patience * 1e-9
            patience = _WAIT_SLICE_NS
        check("vkResetFences", lib.vkResetFences(device.handle, 1, self._fences))
        return Reading(self._submitted, began, last_seen_running, now, self._read_ticks())

    def _read_ticks(self) -> tuple[int, int] | None:
        if not self._queries:
            return None
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        result = lib.vkGetQueryPoolResults(
            self._device.handle, self._queries, 0, 2, 16, self._ticks, 8, flags
        )
        check("vkGetQueryPoolResults", result)
        return self._ticks[0], self._ticks[1]
