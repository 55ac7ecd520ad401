"""Images that are drawn into. They stay in the general layout, so that plain memory barriers order all their uses."""

from contextlib import ExitStack
from typing import Any

from .api import call, ffi, lib, query, vk
from .commands import execute
from .logical import LogicalDevice

GENERAL = vk.VK_IMAGE_LAYOUT_GENERAL
#: By numpy's names. Vulkan guarantees that all can be drawn into.
FORMATS = {
    "uint8": vk.VK_FORMAT_R8G8B8A8_UNORM,
    "float16": vk.VK_FORMAT_R16G16B16A16_SFLOAT,
    "float32": vk.VK_FORMAT_R32G32B32A32_SFLOAT,
    "uint32": vk.VK_FORMAT_R32G32B32A32_UINT,
}
_COLOUR, _DEPTH = vk.VK_IMAGE_ASPECT_COLOR_BIT, vk.VK_IMAGE_ASPECT_DEPTH_BIT
_USAGE = {_COLOUR: vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, _DEPTH: vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT}
_TRANSFERS = vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT


class DeviceImage:
    """Its depth is made when a draw first tests it."""

    def __init__(self, device: LogicalDevice, owner: ExitStack, width: int, height: int, dtype: str) -> None:
        self._device, self._owner = device, owner
        self.size, self.dtype = (width, height), dtype
        self._planes = {_COLOUR: self._plane(_COLOUR, FORMATS[dtype])}
        self.handle = self._planes[_COLOUR][0]

    @property
    def has_depth(self) -> bool:
        return _DEPTH in self._planes

    def views(self, with_depth: bool) -> list[Any]:
        if with_depth and not self.has_depth:
            self._planes[_DEPTH] = self._plane(_DEPTH, self._device.physical.depth_format)
            self._clear(_DEPTH)
        return [self._planes[aspect][1] for aspect in (_COLOUR, _DEPTH)[: 1 + with_depth]]

    def clear(self) -> None:
        for aspect in self._planes:
            self._clear(aspect)

    def copy_to(self, buffer: Any) -> None:
        rows = range(self.size[1])
        execute(self._device, "reading an image", lambda commands: self.record_read(commands, buffer, rows))

    def record_read(self, commands: Any, buffer: Any, rows: range) -> None:
        lib.vkCmdCopyImageToBuffer(commands, self.handle, GENERAL, buffer, 1, self._band(rows))

    def record_write(self, commands: Any, buffer: Any, rows: range) -> None:
        lib.vkCmdCopyBufferToImage(commands, buffer, self.handle, GENERAL, 1, self._band(rows))

    def _band(self, rows: range) -> Any:
        """They lie at the start of the buffer."""
        return ffi.new(
            "VkBufferImageCopy*", (0, 0, 0, (_COLOUR, 0, 0, 1), (0, rows.start), (self.size[0], len(rows), 1))
        )

    def _plane(self, aspect: int, image_format: int) -> tuple[Any, Any]:
        device = self._device
        info = vk.VkImageCreateInfo(
            imageType=vk.VK_IMAGE_TYPE_2D,
            format=image_format,
            extent=(*self.size, 1),
            mipLevels=1,
            arrayLayers=1,
            samples=vk.VK_SAMPLE_COUNT_1_BIT,
            usage=_USAGE[aspect] | _TRANSFERS,
        )
        image = device.make(self._owner, "Image", info)
        needs = query("vkGetImageMemoryRequirements", "VkMemoryRequirements", device.handle, image)
        call("vkBindImageMemory", device.handle, image, device.allocate(self._owner, needs, "device"), 0)
        view = vk.VkImageViewCreateInfo(
            image=image, viewType=vk.VK_IMAGE_VIEW_TYPE_2D, format=image_format, subresourceRange=(aspect, 0, 1, 0, 1)
        )
        return image, device.make(self._owner, "ImageView", view)

    def _clear(self, aspect: int) -> None:
        """To zeros, or to the far plane."""
        image, whole = self._planes[aspect][0], (aspect, 0, 1, 0, 1)
        ranges = ffi.new("VkImageSubresourceRange*", whole)
        layout = vk.VkImageMemoryBarrier(
            srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT,
            dstAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT,
            oldLayout=vk.VK_IMAGE_LAYOUT_UNDEFINED,
            newLayout=GENERAL,
            image=image,
            subresourceRange=whole,
        )

        def record(commands: Any) -> None:
            stages = (vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, vk.VK_PIPELINE_STAGE_TRANSFER_BIT)
            call("vkCmdPipelineBarrier", commands, *stages, 0, 0, None, 0, None, 1, layout)
            if aspect == _COLOUR:
                lib.vkCmdClearColorImage(commands, image, GENERAL, ffi.new("VkClearColorValue*"), 1, ranges)
            else:
                far = ffi.new("VkClearDepthStencilValue*", (1.0, 0))
                lib.vkCmdClearDepthStencilImage(commands, image, GENERAL, far, 1, ranges)

        execute(self._device, "clearing an image", record)
