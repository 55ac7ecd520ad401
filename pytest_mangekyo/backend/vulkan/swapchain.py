"""A swapchain of one size, with a recorded copy of the picture into each of its images."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from ...errors import Unsupported
from .api import call, check, ffi, lib, listed, query, vk
from .commands import FULL_BARRIER, VulkanSubmission
from .images import GENERAL, DeviceImage
from .logical import LogicalDevice

_MODES = {
    "immediate": vk.VK_PRESENT_MODE_IMMEDIATE_KHR,
    "mailbox": vk.VK_PRESENT_MODE_MAILBOX_KHR,
    "fifo": vk.VK_PRESENT_MODE_FIFO_KHR,
}
#: An sRGB format would put a second curve on the picture's bytes.
_FORMATS = (
    vk.VK_FORMAT_B8G8R8A8_UNORM,
    vk.VK_FORMAT_R8G8B8A8_UNORM,
    vk.VK_FORMAT_A2B10G10R10_UNORM_PACK32,
    vk.VK_FORMAT_A2R10G10B10_UNORM_PACK32,
)
_SIZE_IS_OURS = 0xFFFFFFFF
_ACQUIRE_SLICE_NS = 50_000_000
_LAYER, _WHOLE = (vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1), (vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1)


class Surface:
    """What a window offers a device. Raises Unsupported if the picture cannot be copied into it."""

    def __init__(self, device: LogicalDevice, handle: Any, vsync: bool) -> None:
        physical = device.physical
        self.handle = handle
        self._both = both = (physical.handle, handle)
        is_supported = ffi.new("VkBool32*")
        family = physical.queue_families["general"]
        call("vkGetPhysicalDeviceSurfaceSupportKHR", physical.handle, family, handle, is_supported)
        if not is_supported[0]:
            raise Unsupported("the device cannot present on this display")
        formats = listed("vkGetPhysicalDeviceSurfaceFormatsKHR", "VkSurfaceFormatKHR", *both)
        offered = {one.format for one in formats if one.colorSpace == vk.VK_COLOR_SPACE_SRGB_NONLINEAR_KHR}
        usable = [one for one in _FORMATS if one in offered and physical.can(one, vk.VK_FORMAT_FEATURE_BLIT_DST_BIT)]
        if not usable or not self.capabilities().supportedUsageFlags & vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT:
            raise Unsupported("the display offers no UNORM image that the device can copy into")
        self.format = usable[0]
        modes = list(listed("vkGetPhysicalDeviceSurfacePresentModesKHR", "VkPresentModeKHR", *both))
        self.mode = "fifo" if vsync else next((name for name, mode in _MODES.items() if mode in modes), "fifo")

    def capabilities(self) -> Any:
        return query("vkGetPhysicalDeviceSurfaceCapabilitiesKHR", "VkSurfaceCapabilitiesKHR", *self._both)


class _Copy(VulkanSubmission):
    """Starts once its image is acquired, and tells the display when it is done."""

    def link(self, acquired: Any, done: Any) -> None:
        self._stage = ffi.new("VkPipelineStageFlags*", vk.VK_PIPELINE_STAGE_TRANSFER_BIT)
        self.acquired, self.done = ffi.new("VkSemaphore*", acquired), ffi.new("VkSemaphore*", done)
        info = self._info
        info.waitSemaphoreCount, info.pWaitSemaphores, info.pWaitDstStageMask = 1, self.acquired, self._stage
        info.signalSemaphoreCount, info.pSignalSemaphores = 1, self.done


class Swapchain:
    """Its calls raise CallFailed when it is out of date or its window is gone."""

    def __init__(self, device: LogicalDevice, surface: Surface, window_size: tuple[int, int], flights: int) -> None:
        self._device, self.window_size = device, window_size
        self._owner, self._parts = ExitStack(), ExitStack()
        self._copies: list[_Copy] = []
        self._pending: set[_Copy] = set()
        offer = surface.capabilities()
        current, most = offer.currentExtent, offer.maxImageExtent
        width, height = window_size if current.width == _SIZE_IS_OURS else (current.width, current.height)
        self.size = (min(width, most.width), min(height, most.height))
        self._handle = ffi.new("VkSwapchainKHR*")
        if not all(self.size):
            return
        images = max(offer.minImageCount, flights) + 1
        info = vk.VkSwapchainCreateInfoKHR(
            surface=surface.handle,
            minImageCount=min(images, offer.maxImageCount or images),
            imageFormat=surface.format,
            imageExtent=self.size,
            imageArrayLayers=1,
            imageUsage=vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
            preTransform=offer.currentTransform,
            # The lowest bit is "opaque". A picture's alpha may hold anything.
            compositeAlpha=offer.supportedCompositeAlpha & -offer.supportedCompositeAlpha,
            presentMode=_MODES[surface.mode],
            clipped=True,
        )
        self._handle[0] = device.make(self._owner, "SwapchainKHR", info)

    def record(self, source: DeviceImage, fill: Callable[[Any], None]) -> None:
        """`fill` records whatever brings `source` up to date."""
        device, owner = self._device, self._parts
        semaphore = partial(device.make, owner, "Semaphore", vk.VkSemaphoreCreateInfo())
        for image in listed("vkGetSwapchainImagesKHR", "VkImage", device.handle, self._handle[0]):
            self._copies.append(_Copy(device, owner, "presenting", partial(self._draw, source, fill, image)))
            self._copies[-1].link(semaphore(), semaphore())
        self._spare = semaphore()
        self._index = ffi.new("uint32_t*")
        self._present = vk.VkPresentInfoKHR(swapchainCount=1, pSwapchains=self._handle, pImageIndices=self._index)
        self._present.waitSemaphoreCount = 1

    def present(self) -> bool:
        """False if no image came free within a moment."""
        device = self._device
        arguments = (device.handle, self._handle[0], _ACQUIRE_SLICE_NS, self._spare, ffi.NULL, self._index)
        result = lib.vkAcquireNextImageKHR(*arguments)
        check("vkAcquireNextImageKHR", result)
        if result in (vk.VK_TIMEOUT, vk.VK_NOT_READY):
            return False
        copy = self._copies[self._index[0]]
        if copy in self._pending:
            copy.wait()
        # Which image comes next is not known before the semaphore is given, so they are passed round.
        copy.acquired[0], self._spare = self._spare, copy.acquired[0]
        copy.submit()
        self._pending.add(copy)
        self._present.pWaitSemaphores = copy.done
        check("vkQueuePresentKHR", lib.vkQueuePresentKHR(device.queues["general"], ffi.addressof(self._present)))
        return True

    def settle(self) -> None:
        while self._pending:
            self._pending.pop().wait()

    def close(self) -> None:
        self.settle()
        call("vkQueueWaitIdle", self._device.queues["general"])
        # First, because an idle queue does not prove that the display is done with the semaphores.
        self._owner.close()
        self._parts.close()

    def _draw(self, source: DeviceImage, fill: Callable[[Any], None], image: Any, commands: Any) -> None:
        fill(commands)
        _change_layout(commands, image, vk.VK_IMAGE_LAYOUT_UNDEFINED, GENERAL)
        corner, far_corner = fitted(source.size, self.size)
        if (corner, far_corner) != ((0, 0), self.size):
            whole = ffi.new("VkImageSubresourceRange*", _WHOLE)
            lib.vkCmdClearColorImage(commands, image, GENERAL, ffi.new("VkClearColorValue*"), 1, whole)
            FULL_BARRIER.record(commands)
        region = ffi.new("VkImageBlit*", (_LAYER, [(0, 0, 0), (*source.size, 1)], _LAYER, [corner, (*far_corner, 1)]))
        # Vulkan does not promise to filter 32-bit floats.
        is_smooth = source.size != self.size and source.format.code != "f4"
        smoothing = vk.VK_FILTER_LINEAR if is_smooth else vk.VK_FILTER_NEAREST
        lib.vkCmdBlitImage(commands, source.handle, GENERAL, image, GENERAL, 1, region, smoothing)
        _change_layout(commands, image, GENERAL, vk.VK_IMAGE_LAYOUT_PRESENT_SRC_KHR)


def fitted(picture: tuple[int, int], window: tuple[int, int]) -> tuple[tuple[int, int], tuple[int, int]]:
    """The corners of the largest centred rectangle that has the picture's shape."""
    scale = min(window[0] / picture[0], window[1] / picture[1])
    width, height = (max(1, round(side * scale)) for side in picture)
    left, top = (window[0] - width) // 2, (window[1] - height) // 2
    return (left, top), (left + width, top + height)


def _change_layout(commands: Any, image: Any, old: int, new: int) -> None:
    barrier = vk.VkImageMemoryBarrier(
        srcAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT,
        dstAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT * (new == GENERAL),
        oldLayout=old,
        newLayout=new,
        image=image,
        subresourceRange=_WHOLE,
    )
    stages = (vk.VK_PIPELINE_STAGE_TRANSFER_BIT, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)
    call("vkCmdPipelineBarrier", commands, *stages, 0, 0, None, 0, None, 1, barrier)
