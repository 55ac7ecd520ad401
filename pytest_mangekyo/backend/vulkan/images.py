"""Images. They stay in the general layout, so that plain memory barriers order all their uses."""

from contextlib import ExitStack
from typing import Any

from ...errors import GpuError, Unsupported
from ...job.formats import FORMATS
from ...job.plan import Geometry, View
from .api import call, check, ffi, lib, query, vk
from .commands import FULL_BARRIER, execute
from .logical import LogicalDevice
from .offers import format_number, image_usage

GENERAL = vk.VK_IMAGE_LAYOUT_GENERAL
_COLOUR, _DEPTH, _STENCIL = vk.VK_IMAGE_ASPECT_COLOR_BIT, vk.VK_IMAGE_ASPECT_DEPTH_BIT, vk.VK_IMAGE_ASPECT_STENCIL_BIT


def _is_offered(device: LogicalDevice, info: Any) -> bool:
    """A format's features are those of plain 2D images. A driver need not survive being asked for another."""
    most, kind = ffi.new("VkImageFormatProperties*"), (info.format, info.imageType, info.tiling, info.usage, info.flags)
    result = lib.vkGetPhysicalDeviceImageFormatProperties(device.physical.handle, *kind, most)
    if result == vk.VK_ERROR_FORMAT_NOT_SUPPORTED:
        return False
    check("vkGetPhysicalDeviceImageFormatProperties", result)
    has_room = info.mipLevels <= most.maxMipLevels and info.arrayLayers <= most.maxArrayLayers
    return bool(has_room and info.samples & most.sampleCounts)


class DeviceImage:
    def __init__(
        self, device: LogicalDevice, owner: ExitStack, geometry: Geometry, format_name: str, is_storage: bool = False
    ) -> None:
        self._device, self._owner = device, owner
        self.geometry, self.format = geometry, FORMATS[format_name]
        self.size = geometry.size[:2]
        self._planes = [_DEPTH, *[_STENCIL] * self.format.has_stencil] if self.format.is_depth else [_COLOUR]
        self._views: dict[tuple[View, bool], Any] = {}
        self._resolved: DeviceImage | None = None
        usage = image_usage(device.physical.info._offers.formats[format_name], self.format.is_depth, geometry.shape)
        is_cube = (
            geometry.can_be_cube and geometry.size[0] <= device.physical.info._offers.limits["maxImageDimensionCube"]
        )
        info = vk.VkImageCreateInfo(
            flags=vk.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT * is_cube,
            imageType=getattr(vk, f"VK_IMAGE_TYPE_{geometry.shape.upper()}"),
            format=format_number(format_name),
            extent=geometry.size,
            mipLevels=geometry.levels,
            arrayLayers=geometry.layers,
            samples=geometry.samples,
            # It is asked for only when needed, since some devices then stop compressing the image.
            usage=usage | vk.VK_IMAGE_USAGE_STORAGE_BIT * is_storage,
        )
        if not _is_offered(device, info):
            counts = {"samples a texel": geometry.samples, "layers": geometry.layers, "mip levels": geometry.levels}
            extras = "".join(f", with {count} {what}" for what, count in counts.items() if count > 1)
            kind = f"{geometry.shape.upper()} {'storage images' if is_storage else 'images'}"
            raise Unsupported(f"the device lacks {kind} of {format_name}{extras}")
        self.handle = device.make(owner, "Image", info)
        needs = query("vkGetImageMemoryRequirements", "VkMemoryRequirements", device.handle, self.handle)
        call("vkBindImageMemory", device.handle, self.handle, device.allocate(owner, needs, "device"), 0)

    def view(self, view: View, *, as_target: bool = False) -> Any:
        """A shader sees the depth of an image that also has a stencil."""
        if (view, as_target) not in self._views:
            info = vk.VkImageViewCreateInfo(
                image=self.handle,
                viewType=getattr(vk, f"VK_IMAGE_VIEW_TYPE_{view.shape.upper()}"),
                format=format_number(view.format),
                subresourceRange=(sum(self._planes) if as_target else self._planes[0], *view.levels, *view.layers),
            )
            self._views[view, as_target] = self._device.make(self._owner, "ImageView", info)
        return self._views[view, as_target]

    def clear(self) -> None:
        """To zeros, or to the far plane."""
        ranges = ffi.new("VkImageSubresourceRange*", self._whole)

        def record(commands: Any) -> None:
            self._discard(commands)
            if self.format.is_depth:
                far = ffi.new("VkClearDepthStencilValue*", (1.0, 0))
                lib.vkCmdClearDepthStencilImage(commands, self.handle, GENERAL, far, 1, ranges)
            else:
                lib.vkCmdClearColorImage(commands, self.handle, GENERAL, ffi.new("VkClearColorValue*"), 1, ranges)

        execute(self._device, "clearing an image", record)

    def record_fill(self, commands: Any, buffer: Any) -> None:
        self._discard(commands)
        regions = self._regions()
        lib.vkCmdCopyBufferToImage(commands, buffer, self.handle, GENERAL, len(regions), regions)

    def record_copy_out(self, commands: Any, buffer: Any) -> None:
        source = self if self.geometry.samples == 1 else self._resolve(commands)
        regions = self._regions()
        lib.vkCmdCopyImageToBuffer(commands, source.handle, GENERAL, buffer, len(regions), regions)

    def record_read(self, commands: Any, buffer: Any, rows: range) -> None:
        lib.vkCmdCopyImageToBuffer(commands, self.handle, GENERAL, buffer, 1, self._band(rows))

    def record_write(self, commands: Any, buffer: Any, rows: range) -> None:
        lib.vkCmdCopyBufferToImage(commands, buffer, self.handle, GENERAL, 1, self._band(rows))

    @property
    def _whole(self) -> tuple[int, ...]:
        return sum(self._planes), 0, self.geometry.levels, 0, self.geometry.layers

    def _band(self, rows: range) -> Any:
        """They lie at the start of the buffer."""
        return ffi.new(
            "VkBufferImageCopy*", (0, 0, 0, (_COLOUR, 0, 0, 1), (0, rows.start), (self.size[0], len(rows), 1))
        )

    def _regions(self) -> Any:
        geometry, offset, regions = self.geometry, 0, []
        for plane in self._planes:
            for level in range(geometry.levels):
                width, height, depth = size = geometry.level(level)
                if self.format.is_depth and offset % 4:
                    raise GpuError(f"pytest-mangekyo cannot move mip level {level} of {self.format.name} at this size")
                regions.append((offset, 0, 0, (plane, level, 0, geometry.layers), (0, 0, 0), size))
                slices = depth * geometry.layers
                offset += width * height * slices if plane == _STENCIL else self.format.nbytes(width, height, slices)
        return ffi.new("VkBufferImageCopy[]", regions)

    def _resolve(self, commands: Any) -> "DeviceImage":
        geometry = self.geometry
        if self._resolved is None:
            plain = Geometry(geometry.shape, geometry.size, geometry.layers)
            self._resolved = DeviceImage(self._device, self._owner, plain, self.format.name)
        self._resolved._discard(commands)
        layers = (_COLOUR, 0, 0, geometry.layers)
        region = ffi.new("VkImageResolve*", (layers, (0, 0, 0), layers, (0, 0, 0), geometry.size))
        lib.vkCmdResolveImage(commands, self.handle, GENERAL, self._resolved.handle, GENERAL, 1, region)
        FULL_BARRIER.record(commands)
        return self._resolved

    def _discard(self, commands: Any) -> None:
        """Before all of it is overwritten."""
        layout = vk.VkImageMemoryBarrier(
            srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT,
            dstAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT,
            oldLayout=vk.VK_IMAGE_LAYOUT_UNDEFINED,
            newLayout=GENERAL,
            image=self.handle,
            subresourceRange=self._whole,
        )
        stages = (vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, vk.VK_PIPELINE_STAGE_TRANSFER_BIT)
        call("vkCmdPipelineBarrier", commands, *stages, 0, 0, None, 0, None, 1, layout)
