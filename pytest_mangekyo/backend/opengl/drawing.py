"""The calls of a draw, whose groups are the image's rows.

Both APIs put y = -1 in an image's first row. OpenGL only calls that the bottom, so nothing is flipped but the
winding.
"""

from collections.abc import Iterator
from contextlib import ExitStack

from ...errors import Unsupported
from ...job.formats import FORMATS
from ...job.plan import FACTORS, STENCIL_ACTIONS, Attachment, Attribute, Draw, Triple
from .api import Call, State, array, gl, made
from .bindings import barrier_bits, bound, comparison
from .formats import GL_FORMATS
from .khronos import GL
from .memory import OpenGlMemory
from .programs import Programs
from .steps import Action

_TOPOLOGIES = {
    "points": GL.POINTS,
    "lines": GL.LINES,
    "line_strip": GL.LINE_STRIP,
    "triangles": GL.TRIANGLES,
    "triangle_strip": GL.TRIANGLE_STRIP,
}
_FACTOR_NUMBERS = (
    *(GL.ZERO, GL.ONE, GL.SRC_COLOR, GL.ONE_MINUS_SRC_COLOR, GL.DST_COLOR, GL.ONE_MINUS_DST_COLOR),
    *(GL.SRC_ALPHA, GL.ONE_MINUS_SRC_ALPHA, GL.DST_ALPHA, GL.ONE_MINUS_DST_ALPHA, GL.CONSTANT_COLOR),
    *(GL.ONE_MINUS_CONSTANT_COLOR, GL.CONSTANT_ALPHA, GL.ONE_MINUS_CONSTANT_ALPHA, GL.SRC_ALPHA_SATURATE),
)
_FACTORS = dict(zip(FACTORS, _FACTOR_NUMBERS, strict=True))
_EQUATIONS = {
    "add": GL.FUNC_ADD,
    "subtract": GL.FUNC_SUBTRACT,
    "reverse_subtract": GL.FUNC_REVERSE_SUBTRACT,
    "min": GL.MIN,
    "max": GL.MAX,
}
_ACTION_NUMBERS = (GL.KEEP, GL.ZERO, GL.REPLACE, GL.INCR, GL.DECR, GL.INVERT, GL.INCR_WRAP, GL.DECR_WRAP)
_ACTIONS = dict(zip(STENCIL_ACTIONS, _ACTION_NUMBERS, strict=True))
_FACES = (GL.FRONT, GL.BACK)
_ALL_BITS = 0xFF


class OpenGlDrawing:
    def __init__(self, owner: ExitStack, programs: Programs, memory: OpenGlMemory, draw: Draw) -> None:
        self._draw, self._memory = draw, memory
        program = programs.get(draw)
        self._framebuffer = _framebuffer(owner, memory, draw)
        self._target: State = {"framebuffer": (gl.BindFramebuffer, GL.FRAMEBUFFER, self._framebuffer)}
        vertex_array = made(owner, gl.CreateVertexArrays, gl.DeleteVertexArrays)
        for number, attribute in enumerate(draw.attributes):
            _feed(vertex_array, number, attribute, memory.buffer(attribute.place.buffer))
        self._before: list[Action] = []
        if draw.indices:
            gl.VertexArrayElementBuffer(vertex_array, self._indices(owner, *draw.indices[0]))
        self._state = self._target | bound(owner, memory, draw, program) | _raster(draw) | _depth(draw) | _blends(draw)
        self._state["vertices"] = (gl.BindVertexArray, vertex_array)
        self._state |= {GL.CLIP_DISTANCE0 + at: _switch(GL.CLIP_DISTANCE0 + at, on) for at, on in program.clips}
        if draw.indirect:
            self._state["draws"] = (gl.BindBuffer, GL.DRAW_INDIRECT_BUFFER, memory.buffer(draw.indirect[0].buffer))
        bits = barrier_bits(draw) | GL.FRAMEBUFFER_BARRIER_BIT | GL.BUFFER_UPDATE_BARRIER_BIT * bool(self._before)
        bits |= GL.VERTEX_ATTRIB_ARRAY_BARRIER_BIT * bool(draw.attributes)
        self.barrier: Call = (gl.MemoryBarrier, bits | GL.ELEMENT_ARRAY_BARRIER_BIT * bool(draw.indices))

    def actions(self, owner: ExitStack, first: Triple, extent: Triple) -> list[Action]:
        draw = self._draw
        band = (0, first[0], draw.size[0], extent[0])
        left, top, width, height = draw.raster.scissor or band
        rows = range(max(top, first[0]), min(top + height, first[0] + extent[0]))
        scissor = (min(left, band[2]), min(rows.start, draw.size[1]), min(width, band[2]), len(rows))
        clearing = self._target | {"scissor": (gl.Scissor, *band)}
        clears = [(clearing | masks, call) for masks, call in self._clears()]
        return [*self._before, *clears, (self._state | {"scissor": (gl.Scissor, *scissor)}, self._call())]

    def _indices(self, owner: ExitStack, buffer: int, offset: int) -> int:
        source = self._memory.buffer(buffer)
        if not (offset and self._draw.indirect):
            return source
        # Draw commands count indices from the start of a buffer.
        copy, nbytes = made(owner, gl.CreateBuffers, gl.DeleteBuffers), self._memory.nbytes(buffer) - offset
        gl.NamedBufferStorage(copy, nbytes, None, 0)
        self._before.append(({}, (gl.CopyNamedBufferSubData, source, copy, offset, 0, nbytes)))
        return copy

    def _clears(self) -> Iterator[Action]:
        """A clear obeys the masks."""
        for location, target in enumerate(self._draw.colours):
            if target and target.clear is not None:
                clear, letter = {
                    "f": (gl.ClearNamedFramebufferfv, "f"),
                    "i": (gl.ClearNamedFramebufferiv, "i"),
                    "u": (gl.ClearNamedFramebufferuiv, "I"),
                }[FORMATS[target.view.format].kind]
                values = array(letter, target.clear if letter == "f" else map(int, target.clear))
                yield _colour_mask(location, True), (clear, self._framebuffer, GL.COLOR, location, values)
        if (target := self._draw.depth) and target.clear is not None:
            masks = _depth_masks(True, (_ALL_BITS, _ALL_BITS))
            if FORMATS[target.view.format].has_stencil:
                both = (target.clear[0], int(target.clear[1]))
                yield masks, (gl.ClearNamedFramebufferfi, self._framebuffer, GL.DEPTH_STENCIL, 0, *both)
            else:
                yield masks, (gl.ClearNamedFramebufferfv, self._framebuffer, GL.DEPTH, 0, array("f", target.clear))

    def _call(self) -> Call:
        draw = self._draw
        mode, commands = _TOPOLOGIES[draw.topology], draw.indirect and (draw.indirect[0].offset, draw.indirect[1], 0)
        if not draw.indices:
            if commands:
                return (gl.MultiDrawArraysIndirect, mode, *commands)
            return (gl.DrawArraysInstanced, mode, 0, draw.vertices, draw.instances)
        index = GL.UNSIGNED_SHORT if draw.indices[1] == 2 else GL.UNSIGNED_INT
        if commands:
            return (gl.MultiDrawElementsIndirect, mode, index, *commands)
        return (gl.DrawElementsInstanced, mode, draw.vertices, index, draw.indices[0].offset, draw.instances)


def _framebuffer(owner: ExitStack, memory: OpenGlMemory, draw: Draw) -> int:
    name = made(owner, gl.CreateFramebuffers, gl.DeleteFramebuffers)
    points: dict[int, Attachment] = {GL.COLOR_ATTACHMENT0 + at: one for at, one in enumerate(draw.colours) if one}
    outputs = [GL.COLOR_ATTACHMENT0 + at if one else GL.NONE for at, one in enumerate(draw.colours)] or [GL.NONE]
    if draw.depth:
        has_stencil = FORMATS[draw.depth.view.format].has_stencil
        points[GL.DEPTH_STENCIL_ATTACHMENT if has_stencil else GL.DEPTH_ATTACHMENT] = draw.depth
    for point, target in points.items():
        gl.NamedFramebufferTexture(name, point, memory.texture(target.image).view(target.view), 0)
    gl.NamedFramebufferDrawBuffers(name, len(outputs), array("I", outputs))
    # These count where nothing is attached.
    for side, length in zip((GL.FRAMEBUFFER_DEFAULT_WIDTH, GL.FRAMEBUFFER_DEFAULT_HEIGHT), draw.size, strict=True):
        gl.NamedFramebufferParameteri(name, side, length)
    if gl.CheckNamedFramebufferStatus(name, GL.DRAW_FRAMEBUFFER) == GL.FRAMEBUFFER_UNSUPPORTED:
        formats = " and ".join(target.view.format for target in points.values())
        raise Unsupported(f"its OpenGL cannot draw into {formats}, as {draw.name} does")
    return name


def _feed(vertex_array: int, number: int, attribute: Attribute, buffer: int) -> None:
    texel, (_, channels, kind) = FORMATS[attribute.format], GL_FORMATS[attribute.format]
    layout = (vertex_array, attribute.location, GL.BGRA if channels == GL.BGRA else texel.channels, kind)
    if texel.kind == "f":
        gl.VertexArrayAttribFormat(*layout, "NORM" in texel.name, 0)
    else:
        gl.VertexArrayAttribIFormat(*layout, 0)
    gl.VertexArrayAttribBinding(vertex_array, attribute.location, number)
    gl.EnableVertexArrayAttrib(vertex_array, attribute.location)
    gl.VertexArrayVertexBuffer(vertex_array, number, buffer, attribute.place.offset, attribute.stride)
    gl.VertexArrayBindingDivisor(vertex_array, number, attribute.per_instance)


def _switch(what: int, on: object) -> Call:
    return (gl.Enable if on else gl.Disable, what)


def _raster(draw: Draw) -> State:
    left, top, width, height, near, far = draw.raster.viewport or (0, 0, *draw.size, 0, 1)
    is_flipped = height < 0
    return {
        "viewport": (gl.ViewportIndexedf, 0, left, min(top, top + height), width, abs(height)),
        "depths": (gl.DepthRange, near, far),
        "clip": (gl.ClipControl, GL.UPPER_LEFT if is_flipped else GL.LOWER_LEFT, GL.ZERO_TO_ONE),
        # OpenGL takes the winding before that flip, and Vulkan after it.
        "front": (gl.FrontFace, GL.CW if (draw.raster.front == "ccw") != is_flipped else GL.CCW),
        GL.CULL_FACE: _switch(GL.CULL_FACE, draw.raster.cull != "none"),
        "cull": (gl.CullFace, GL.FRONT if draw.raster.cull == "front" else GL.BACK),
    }


def _depth_masks(writes: bool, stencils: tuple[int, ...]) -> State:
    masks: State = {
        ("mask", face): (gl.StencilMaskSeparate, face, bits) for face, bits in zip(_FACES, stencils, strict=False)
    }
    return masks | {"depth mask": (gl.DepthMask, writes)}


def _depth(draw: Draw) -> State:
    test = draw.depth_test
    state = _depth_masks(test.writes, tuple(one.write_mask for one in test.stencils or ()))
    # Vulkan biases polygons alone.
    switches = {GL.DEPTH_TEST: test.compare, GL.STENCIL_TEST: test.stencils, GL.POLYGON_OFFSET_FILL: any(test.bias)}
    state |= {what: _switch(what, on) for what, on in switches.items()}
    state["compare"] = (gl.DepthFunc, comparison(test.compare or "always"))
    state["bias"] = (gl.PolygonOffset, *test.bias[::-1])
    for face, one in zip(_FACES, test.stencils or (), strict=False):
        state["test", face] = (gl.StencilFuncSeparate, face, comparison(one.compare), one.reference, one.read_mask)
        state["actions", face] = (gl.StencilOpSeparate, face, *map(_ACTIONS.get, one.actions))
    return state


def _colour_mask(location: int, is_written: bool) -> State:
    return {("channels", location): (gl.ColorMaski, location, *[is_written] * 4)}


def _blends(draw: Draw) -> State:
    state: State = {}
    for location, target in enumerate(draw.colours):
        blend = target and target.blend
        state |= _colour_mask(location, bool(target and target.is_written))
        state["blends", location] = (gl.Enablei if blend else gl.Disablei, GL.BLEND, location)
        if blend:
            factors = (_FACTORS[word] for word in (*blend.colour[:2], *blend.alpha[:2]))
            equations = (_EQUATIONS[blend.colour[2]], _EQUATIONS[blend.alpha[2]])
            state["factors", location] = (gl.BlendFuncSeparatei, location, *factors)
            state["equations", location] = (gl.BlendEquationSeparatei, location, *equations)
            state.setdefault("constant", (gl.BlendColor, *blend.constant))
    return state
