"""The render pass and the fixed-function state of a draw.

The words for comparisons, blend factors and stencil actions are listed in the order of Vulkan's numbers.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ...job.formats import FORMATS
from ...job.plan import BLEND_OPERATIONS, COMPARISONS, FACTORS, STENCIL_ACTIONS, Attachment, Blend, Draw, Stencil
from .api import create, ffi, vk
from .images import GENERAL
from .logical import LogicalDevice
from .offers import format_number

_TOPOLOGIES = {
    "points": vk.VK_PRIMITIVE_TOPOLOGY_POINT_LIST,
    "lines": vk.VK_PRIMITIVE_TOPOLOGY_LINE_LIST,
    "line_strip": vk.VK_PRIMITIVE_TOPOLOGY_LINE_STRIP,
    "triangles": vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST,
    "triangle_strip": vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP,
}
_CULLS = {"none": vk.VK_CULL_MODE_NONE, "front": vk.VK_CULL_MODE_FRONT_BIT, "back": vk.VK_CULL_MODE_BACK_BIT}
_FRONTS = {"ccw": vk.VK_FRONT_FACE_COUNTER_CLOCKWISE, "cw": vk.VK_FRONT_FACE_CLOCKWISE}
_ALL_CHANNELS, _UNUSED = 0xF, 0xFFFFFFFF


def attachments(draw: Draw) -> list[Attachment]:
    """The colours, the depth, and then the input attachments."""
    return [*filter(None, (*draw.colours, draw.depth)), *_inputs(draw).values()]


def _inputs(draw: Draw) -> dict[int, Attachment]:
    views = [(one, one.view) for one in draw.bindings if one.kind == "attachment" and one.view]
    return {view.attachment + one.element: Attachment(one.resource, view, None) for one, view in views}


def render_pass(device: LogicalDevice, owner: ExitStack, draw: Draw, input_samples: Sequence[int]) -> Any:
    inputs, targets = _inputs(draw), attachments(draw)
    counts = [draw.samples] * (len(targets) - len(inputs)) + list(input_samples)
    described = []
    for target, samples in zip(targets, counts, strict=True):
        load = vk.VK_ATTACHMENT_LOAD_OP_LOAD if target.clear is None else vk.VK_ATTACHMENT_LOAD_OP_CLEAR
        both = (load, vk.VK_ATTACHMENT_STORE_OP_STORE)
        neither = (vk.VK_ATTACHMENT_LOAD_OP_DONT_CARE, vk.VK_ATTACHMENT_STORE_OP_DONT_CARE)
        stencil = both if FORMATS[target.view.format].has_stencil else neither
        described.append((0, format_number(target.view.format), samples, *both, *stencil, GENERAL, GENERAL))
    numbers = iter(range(len(targets)))
    colours = ffi.new("VkAttachmentReference[]", [(next(numbers) if one else _UNUSED, GENERAL) for one in draw.colours])
    depth = ffi.new("VkAttachmentReference*", (next(numbers) if draw.depth else _UNUSED, GENERAL))
    places = dict(zip(inputs, numbers, strict=True))
    read = ffi.new(
        "VkAttachmentReference[]", [(places.get(at, _UNUSED), GENERAL) for at in range(max(inputs, default=-1) + 1)]
    )
    subpass = vk.VkSubpassDescription(
        inputAttachmentCount=len(read),
        pInputAttachments=read,
        colorAttachmentCount=len(colours),
        pColorAttachments=colours,
        pDepthStencilAttachment=depth,
    )
    array = ffi.new("VkAttachmentDescription[]", described)
    info = vk.VkRenderPassCreateInfo(attachmentCount=len(array), pAttachments=array, subpassCount=1, pSubpasses=subpass)
    return device.make(owner, "RenderPass", info)


def graphics_pipeline(device: LogicalDevice, draw: Draw, stages: Sequence[Any], layout: Any, own_pass: Any) -> Any:
    """Viewport and scissor are left for the command buffer to set."""
    feeds = [(number, one.stride, int(one.per_instance)) for number, one in enumerate(draw.attributes)]
    inputs = [(one.location, number, format_number(one.format), 0) for number, one in enumerate(draw.attributes)]
    feed_array = ffi.new("VkVertexInputBindingDescription[]", feeds)
    input_array = ffi.new("VkVertexInputAttributeDescription[]", inputs)
    # Without independentBlend all must be alike, also those that nothing is attached to.
    usual = next(filter(None, draw.colours), None)
    blends = ffi.new("VkPipelineColorBlendAttachmentState[]", [_blend(one or usual) for one in draw.colours])
    constant = next(
        (one.blend.constant for one in draw.colours if one and one.blend), Blend._field_defaults["constant"]
    )
    test = draw.depth_test
    faces = dict(zip(("front", "back"), map(_stencil, test.stencils or ()), strict=False))
    states = dict(
        pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(
            vertexBindingDescriptionCount=len(feeds),
            pVertexBindingDescriptions=feed_array,
            vertexAttributeDescriptionCount=len(inputs),
            pVertexAttributeDescriptions=input_array,
        ),
        pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(topology=_TOPOLOGIES[draw.topology]),
        pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(
            lineWidth=1.0,
            cullMode=_CULLS[draw.raster.cull],
            frontFace=_FRONTS[draw.raster.front],
            depthBiasEnable=any(test.bias),
            depthBiasConstantFactor=test.bias[0],
            depthBiasSlopeFactor=test.bias[1],
        ),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=draw.samples),
        pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(
            depthTestEnable=bool(test.compare),
            depthWriteEnable=test.writes,
            depthCompareOp=COMPARISONS.index(test.compare or "always"),
            stencilTestEnable=bool(faces),
            **faces,
        ),
        pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
            attachmentCount=len(blends), pAttachments=blends, blendConstants=list(constant)
        ),
        pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
            pDynamicStates=[vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
        ),
    )
    info = vk.VkGraphicsPipelineCreateInfo(pStages=list(stages), layout=layout, renderPass=own_pass, **states)
    return create("vkCreateGraphicsPipelines", "VkPipeline", device.handle, None, 1, info, None)


def _blend(target: Attachment | None) -> tuple[int, ...]:
    mask = _ALL_CHANNELS * bool(target and target.is_written)
    if not (target and target.blend):
        return (0, *[0] * 6, mask)
    equations = [
        (FACTORS.index(new), FACTORS.index(old), BLEND_OPERATIONS.index(how))
        for new, old, how in (target.blend.colour, target.blend.alpha)
    ]
    return (1, *equations[0], *equations[1], mask)


def _stencil(stencil: Stencil) -> tuple[int, ...]:
    fail, hidden, passed = map(STENCIL_ACTIONS.index, stencil.actions)
    compare = COMPARISONS.index(stencil.compare)
    return fail, passed, hidden, compare, stencil.read_mask, stencil.write_mask, stencil.reference
