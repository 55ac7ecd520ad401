"""Command buffers that are recorded once and submitted often, with their barriers and timestamps."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from ...measure.clock import Reading
from .api import call, check, ffi, lib, vk
from .logical import LogicalDevice

_SHADERS = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
_TRANSFERS = vk.VK_PIPELINE_STAGE_TRANSFER_BIT
_EVERYTHING = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
_BEGIN = ffi.new("VkCommandBufferBeginInfo*", [vk.VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO])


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
#: Valid on every kind of queue.
FULL_BARRIER = Barrier(
    _EVERYTHING,
    vk.VK_ACCESS_MEMORY_WRITE_BIT,
    _EVERYTHING,
    vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
)


class Stopwatch:
    """Timestamps, copied to mapped memory because lavapipe drains its queue in vkGetQueryPoolResults."""

    def __init__(self, device: LogicalDevice, owner: ExitStack, laps: int) -> None:
        self._count, self._written = laps + 1, 0
        queries = vk.VkQueryPoolCreateInfo(queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=self._count)
        self._queries = device.make(owner, "QueryPool", queries)
        self._buffer, address = device.mapped_buffer(owner, 8 * self._count)
        self._ticks = ffi.cast("uint64_t*", address)

    def start(self, commands: Any) -> None:
        lib.vkCmdResetQueryPool(commands, self._queries, 0, self._count)
        self.mark(commands)

    def mark(self, commands: Any) -> None:
        # At the bottom of the pipe, so that it is taken only once all earlier work has drained.
        lib.vkCmdWriteTimestamp(commands, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, self._queries, self._written)
        self._written += 1

    def stop(self, commands: Any) -> None:
        self.mark(commands)
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        lib.vkCmdCopyQueryPoolResults(commands, self._queries, 0, self._count, self._buffer, 0, 8, flags)
        BEFORE_HOST_READ.record(commands)

    def read(self) -> list[int]:
        return ffi.unpack(self._ticks, self._count)


class _Slot:
    """A command buffer, and a fence to wait for it."""

    def __init__(self, device: LogicalDevice, queue: str, owner: ExitStack) -> None:
        self.fences = ffi.new("VkFence[]", [device.make(owner, "Fence", vk.VkFenceCreateInfo())])
        family = device.physical.queue_families[queue]
        self._pool = device.make(owner, "CommandPool", vk.VkCommandPoolCreateInfo(queueFamilyIndex=family))
        allocation = vk.VkCommandBufferAllocateInfo(commandPool=self._pool, commandBufferCount=1)
        self.commands = ffi.new("VkCommandBuffer[]", 1)
        call("vkAllocateCommandBuffers", device.handle, allocation, self.commands)
        self._device = device.handle

    def reset(self) -> None:
        """Its last user may have waited for the whole queue, and left the fence signalled."""
        check("vkResetFences", lib.vkResetFences(self._device, 1, self.fences))
        check("vkResetCommandPool", lib.vkResetCommandPool(self._device, self._pool, 0))


class VulkanSubmission:
    """A command buffer that runs after all earlier ones on its queue."""

    def __init__(
        self,
        device: LogicalDevice,
        owner: ExitStack,
        what: str,
        record: Callable[[Any], None],
        stopwatch: Stopwatch | None = None,
        queue: str = "general",
    ) -> None:
        self._device = device
        self._queue = device.queues[queue]
        self._what = what
        self._stopwatch = stopwatch
        self._submitted = 0.0
        slot = device.shelf.lend(owner, queue, partial(_Slot, device, queue))
        owner.callback(slot.reset)
        commands, self._fences = slot.commands[0], slot.fences
        self._info = ffi.new("VkSubmitInfo*", [vk.VK_STRUCTURE_TYPE_SUBMIT_INFO])
        self._info.commandBufferCount, self._info.pCommandBuffers = 1, slot.commands
        check("vkBeginCommandBuffer", lib.vkBeginCommandBuffer(commands, _BEGIN))
        if stopwatch:
            stopwatch.start(commands)
        FULL_BARRIER.record(commands)
        record(commands)
        if stopwatch:
            stopwatch.stop(commands)
        call("vkEndCommandBuffer", commands)

    def submit(self) -> None:
        self._submitted = time.perf_counter()
        check("vkQueueSubmit", lib.vkQueueSubmit(self._queue, 1, self._info, self._fences[0]))

    def wait(self) -> Reading:
        last_seen_running, seen_done = self._device.watchdog.wait(self._what, self._is_done)
        check("vkResetFences", lib.vkResetFences(self._device.handle, 1, self._fences))
        ticks = self._stopwatch.read() if self._stopwatch else None
        return Reading(self._submitted, last_seen_running, seen_done, ticks)

    def _is_done(self, patience: float) -> bool:
        result = lib.vkWaitForFences(self._device.handle, 1, self._fences, True, round(patience * 1e9))
        check("vkWaitForFences", result)
        return result == vk.VK_SUCCESS


def execute(device: LogicalDevice, what: str, record: Callable[[Any], None]) -> None:
    """Records, submits and waits."""
    owner = ExitStack()
    submission = VulkanSubmission(device, owner, what, record)
    submission.submit()
    submission.wait()
    owner.close()
