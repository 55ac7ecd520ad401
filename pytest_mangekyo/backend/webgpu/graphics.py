"""The fixed-function state of a draw, in WebGPU's words."""

from typing import Any

from ...errors import Unsupported
from ...job.plan import Attachment, Attribute, Draw, Stencil
from .formats import texture_name, vertex_name

_TOPOLOGIES = {"points": "point-list", "lines": "line-list", "triangles": "triangle-list"}
_ACTIONS = {"increment": "increment-clamp", "decrement": "decrement-clamp"}
_ALL_CHANNELS = 0xF


def pipeline_state(draw: Draw, has_squares: bool) -> dict[str, Any]:
    """The arguments of create_render_pipeline, less the shaders. With `has_squares`, each point is an instance."""
    topology = "triangle-strip" if has_squares else _TOPOLOGIES.get(draw.topology, _word(draw.topology))
    primitive = {"topology": topology, "front_face": draw.raster.front}
    if has_squares:
        # A point always faces the front.
        primitive["front_face"] = "ccw" if draw.raster.viewport and draw.raster.viewport[3] < 0 else "cw"
    if draw.topology.startswith("triangle"):
        primitive["cull_mode"] = draw.raster.cull
    if draw.indices and topology.endswith("strip"):
        primitive["strip_index_format"] = f"uint{8 * draw.indices[1]}"
    return {
        "vertex": {"buffers": [_feed(one, has_squares) for one in draw.attributes]},
        "primitive": primitive,
        "multisample": {"count": draw.samples},
        "depth_stencil": _depth(draw, draw.depth) if draw.depth else None,
        "fragment": {"targets": [_colour(one) for one in draw.colours]},
    }


def blend_colour(draw: Draw) -> tuple[float, ...] | None:
    """WebGPU has no factor for the constant's alpha, so that takes the place of its colour."""
    blends = [one.blend for one in draw.colours if one and one.blend]
    if not blends:
        return None
    used = {factor.rpartition("constant_")[2] for blend in blends for factor in blend.colour if "constant" in factor}
    if len(used) > 1:
        raise Unsupported("WebGPU cannot blend colours by both the constant's colour and its alpha")
    return (blends[0].constant[3],) * 4 if used == {"alpha"} else blends[0].constant


def _word(ours: str) -> str:
    return ours.replace("_", "-")


def _feed(attribute: Attribute, has_squares: bool) -> dict[str, Any]:
    if attribute.stride % 4:
        raise Unsupported(f"WebGPU lacks vertex data at a stride of {attribute.stride} bytes, which is not whole words")
    # The buffer is bound from a whole word.
    place = {"offset": attribute.place.offset % 4, "shader_location": attribute.location}
    return {
        "array_stride": 0 if has_squares and attribute.per_instance else attribute.stride,
        "step_mode": "instance" if attribute.per_instance or has_squares else "vertex",
        "attributes": [{"format": vertex_name(attribute.format), **place}],
    }


def _colour(target: Attachment | None) -> dict[str, Any]:
    if target is None:
        # The number of an undefined format, which leaves the location out.
        return {"format": 0, "write_mask": 0}
    blend = target.blend and {"color": _equation(*target.blend.colour), "alpha": _equation(*target.blend.alpha)}
    return {"format": texture_name(target.view.format), "blend": blend, "write_mask": _ALL_CHANNELS * target.is_written}


def _equation(new: str, old: str, operation: str) -> dict[str, str]:
    def factor(ours: str) -> str:
        short = ours.removesuffix("_color").replace("constant_alpha", "constant").replace("saturate", "saturated")
        # Vulkan ignores the factors of these, and WebGPU wants ones.
        return "one" if operation in ("min", "max") else _word(short)

    return {"src_factor": factor(new), "dst_factor": factor(old), "operation": _word(operation)}


def _depth(draw: Draw, target: Attachment) -> dict[str, Any]:
    test = draw.depth_test
    constant, slope = test.bias if draw.topology.startswith("triangle") else (0, 0)
    if constant % 1:
        raise Unsupported(f"WebGPU lacks a depth bias of {constant:g}, which is no whole number")
    state: dict[str, Any] = {
        "format": texture_name(target.view.format),
        "depth_write_enabled": test.writes and bool(test.compare),
        "depth_compare": _word(test.compare or "always"),
        "depth_bias": int(constant),
        "depth_bias_slope_scale": slope,
    }
    if test.stencils:
        front, back = test.stencils
        if (front.reference, front.read_mask, front.write_mask) != (back.reference, back.read_mask, back.write_mask):
            raise Unsupported("WebGPU lacks a stencil reference and masks of their own for back faces")
        state |= {"stencil_front": _face(front), "stencil_back": _face(back)}
        state |= {"stencil_read_mask": front.read_mask, "stencil_write_mask": front.write_mask}
    return state


def _face(stencil: Stencil) -> dict[str, str]:
    actions = (_ACTIONS.get(action, _word(action)) for action in stencil.actions)
    return {
        "compare": _word(stencil.compare),
        **dict(zip(("fail_op", "depth_fail_op", "pass_op"), actions, strict=True)),
    }
