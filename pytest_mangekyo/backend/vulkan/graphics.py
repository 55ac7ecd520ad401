"""The render pass and the fixed-function state of a draw."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ...job.plan import Draw
from .api import create, ffi, vk
from .images import FORMATS, GENERAL
from .logical import LogicalDevice

_TOPOLOGIES = {
    "points": vk.VK_PRIMITIVE_TOPOLOGY_POINT_LIST,
    "lines": vk.VK_PRIMITIVE_TOPOLOGY_LINE_LIST,
    "line_strip": vk.VK_PRIMITIVE_TOPOLOGY_LINE_STRIP,
    "triangles": vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST,
    "triangle_strip": vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP,
}
_ONE, _REST = vk.VK_BLEND_FACTOR_ONE, vk.VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA
#: The factors of the new colour and of the old. The new alpha's is always one.
_BLENDS = {None: (_ONE, _ONE), "add": (_ONE, _ONE), "alpha": (vk.VK_BLEND_FACTOR_SRC_ALPHA, _REST)}
_ALL_CHANNELS = 0xF


def render_pass(device: LogicalDevice, owner: ExitStack, draw: Draw) -> Any:
    formats = [FORMATS[draw.dtype], *[device.physical.depth_format] * draw.has_depth]
    attachments = [
        vk.VkAttachmentDescription(
            format=image_format,
            samples=vk.VK_SAMPLE_COUNT_1_BIT,
            loadOp=vk.VK_ATTACHMENT_LOAD_OP_LOAD if draw.clear is None else vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
            storeOp=vk.VK_ATTACHMENT_STORE_OP_STORE,
            stencilLoadOp=vk.VK_ATTACHMENT_LOAD_OP_DONT_CARE,
            stencilStoreOp=vk.VK_ATTACHMENT_STORE_OP_DONT_CARE,
            initialLayout=GENERAL,
            finalLayout=GENERAL,
        )
        for image_format in formats
    ]
    references = ffi.new("VkAttachmentReference[]", [(0, GENERAL), (1, GENERAL)])
    subpass = vk.VkSubpassDescription(
        colorAttachmentCount=1,
        pColorAttachments=references,
        pDepthStencilAttachment=references + 1 if draw.has_depth else None,
    )
    info = vk.VkRenderPassCreateInfo(pAttachments=attachments, subpassCount=1, pSubpasses=subpass)
    return device.make(owner, "RenderPass", info)


def graphics_pipeline(device: LogicalDevice, draw: Draw, stages: Sequence[Any], layout: Any, own_pass: Any) -> Any:
    """Viewport and scissor are left for the command buffer to set."""
    feeds = [(number, 4 * one.components, int(one.per_instance)) for number, one in enumerate(draw.attributes)]
    inputs = [
        (one.location, number, _format(one.kind, one.components), 0) for number, one in enumerate(draw.attributes)
    ]
    feed_array = ffi.new("VkVertexInputBindingDescription[]", feeds)
    input_array = ffi.new("VkVertexInputAttributeDescription[]", inputs)
    new, old = _BLENDS[draw.blend]
    blend = vk.VkPipelineColorBlendAttachmentState(
        blendEnable=bool(draw.blend),
        srcColorBlendFactor=new,
        dstColorBlendFactor=old,
        srcAlphaBlendFactor=_ONE,
        dstAlphaBlendFactor=old,
        colorWriteMask=_ALL_CHANNELS,
    )
    states = dict(
        pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(
            vertexBindingDescriptionCount=len(feeds),
            pVertexBindingDescriptions=feed_array,
            vertexAttributeDescriptionCount=len(inputs),
            pVertexAttributeDescriptions=input_array,
        ),
        pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(topology=_TOPOLOGIES[draw.topology]),
        pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1.0),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=vk.VK_SAMPLE_COUNT_1_BIT),
        pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(
            depthTestEnable=draw.depth, depthWriteEnable=draw.depth, depthCompareOp=vk.VK_COMPARE_OP_LESS
        ),
        pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(attachmentCount=1, pAttachments=blend),
        pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
            pDynamicStates=[vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
        ),
    )
    info = vk.VkGraphicsPipelineCreateInfo(pStages=list(stages), layout=layout, renderPass=own_pass, **states)
    return create("vkCreateGraphicsPipelines", "VkPipeline", device.handle, None, 1, info, None)


def _format(kind: str, components: int) -> int:
    channels = "".join(f"{channel}32" for channel in "RGBA"[:components])
    return int(getattr(vk, f"VK_FORMAT_{channels}_{dict(f='SFLOAT', i='SINT', u='UINT')[kind]}"))
