"""The state that gives a program its buffers, textures, samplers and images."""

import functools
import operator
from collections.abc import Iterator, Mapping
from contextlib import ExitStack

from ...errors import GpuError
from ...job.plan import COMPARISONS, Binding, Dispatch, Draw, Sampler
from ...shader.lowering import Slot
from .api import State, array, constant_buffer, gl, made
from .dialect import FIRST_GROUP, PUSH, Unit
from .formats import GL_FORMATS
from .khronos import GL
from .memory import OpenGlMemory
from .programs import LinkedProgram

_BARRIERS = {
    "storage": GL.SHADER_STORAGE_BARRIER_BIT,
    "uniform": GL.UNIFORM_BARRIER_BIT,
    **dict.fromkeys(("image", "storage_texels"), GL.SHADER_IMAGE_ACCESS_BARRIER_BIT),
    **dict.fromkeys(("texture", "combined", "texels"), GL.TEXTURE_FETCH_BARRIER_BIT),
}
_FILTERS = {"nearest": GL.NEAREST, "linear": GL.LINEAR}
_MINIFYING = {
    ("nearest", "nearest"): GL.NEAREST_MIPMAP_NEAREST,
    ("nearest", "linear"): GL.NEAREST_MIPMAP_LINEAR,
    ("linear", "nearest"): GL.LINEAR_MIPMAP_NEAREST,
    ("linear", "linear"): GL.LINEAR_MIPMAP_LINEAR,
}
_WRAPS = {"repeat": GL.REPEAT, "mirror": GL.MIRRORED_REPEAT, "clamp": GL.CLAMP_TO_EDGE, "border": GL.CLAMP_TO_BORDER}
_BORDERS = {"transparent": (0, 0, 0, 0), "black": (0, 0, 0, 1), "white": (1, 1, 1, 1)}
#: For a texture that is only fetched from. With any other filter, one of integers would read as black.
_FETCHING = Sampler(("nearest",) * 3, ("clamp",) * 3, 1, None, "transparent")
_Bindings = Mapping[tuple[Slot, int], Binding]


def comparison(word: str) -> int:
    """OpenGL numbers them in Vulkan's order."""
    return GL.NEVER + COMPARISONS.index(word)


def barrier_bits(step: Dispatch | Draw) -> int:
    """Each way in which it may touch what an earlier shader wrote."""
    bits = [_BARRIERS.get(one.kind, 0) for one in step.bindings] + [GL.COMMAND_BARRIER_BIT] * bool(step.indirect)
    return functools.reduce(operator.or_, bits, GL.SHADER_STORAGE_BARRIER_BIT)


def bound(
    owner: ExitStack, memory: OpenGlMemory, step: Dispatch | Draw, program: LinkedProgram, first_group: bytes = b""
) -> State:
    given = {((one.set, one.number), one.element): one for one in step.bindings}
    constants = {PUSH: step.push, FIRST_GROUP: first_group}

    def window(unit: Unit) -> tuple[int, int, int]:
        if unit.slot in constants:
            # A uniform block is read in whole rows of 16 bytes.
            data = constants[unit.slot] + bytes(-len(constants[unit.slot]) % 16)
            return constant_buffer(owner, data), 0, len(data)
        binding = given[unit.slot, unit.element]
        return memory.buffer(binding.resource), binding.offset, binding.size

    state: State = {"program": (gl.UseProgram, program.name)}
    for kind, target in (("storage", GL.SHADER_STORAGE_BUFFER), ("uniform", GL.UNIFORM_BUFFER)):
        if windows := [window(unit) for unit in program.units[kind]]:
            columns = (array(letter, column) for letter, column in zip("Inn", zip(*windows, strict=True), strict=True))
            state[kind] = (gl.BindBuffersRange, target, 0, len(windows), *columns)
    for kind, bind in (("texture", gl.BindTextures), ("image", gl.BindImageTextures)):
        if names := [_texture(owner, memory, given[unit.slot, unit.element]) for unit in program.units[kind]]:
            state[kind] = (bind, 0, len(names), array("I", names))
    if names := [_sampler(owner, _sampler_of(unit, given, step.name)) for unit in program.units["texture"]]:
        state["sampler"] = (gl.BindSamplers, 0, len(names), array("I", names))
    return state


def _texture(owner: ExitStack, memory: OpenGlMemory, binding: Binding) -> int:
    assert binding.view
    if binding.kind not in ("texels", "storage_texels"):
        return memory.texture(binding.resource).view(binding.view)
    name = made(owner, gl.CreateTextures, gl.DeleteTextures, GL.TEXTURE_BUFFER)
    internal = GL_FORMATS[binding.view.format].internal
    gl.TextureBufferRange(name, internal, memory.buffer(binding.resource), binding.offset, binding.size)
    return name


def _sampler_of(unit: Unit, given: _Bindings, shader: str) -> Sampler:
    def candidates() -> Iterator[Sampler | None]:
        yield given[unit.slot, unit.element].sampler
        for slot, element in unit.samplers:
            yield from (one.sampler for (own, at), one in given.items() if own == slot and element in (None, at))

    if len(samplers := set(filter(None, candidates()))) > 1:
        raise GpuError(
            f"{shader} picks among different samplers for one texture as it runs, or inside a function. OpenGL ties "
            "a texture to its sampler, and pytest-mangekyo can do that only where the shader names both"
        )
    return samplers.pop() if samplers else _FETCHING


def _sampler(owner: ExitStack, sampler: Sampler) -> int:
    name = made(owner, gl.CreateSamplers, gl.DeleteSamplers)
    magnify, minify, between = sampler.filters
    wraps = zip((GL.TEXTURE_WRAP_S, GL.TEXTURE_WRAP_T, GL.TEXTURE_WRAP_R), map(_WRAPS.get, sampler.wraps), strict=True)
    settings = {GL.TEXTURE_MAG_FILTER: _FILTERS[magnify], GL.TEXTURE_MIN_FILTER: _MINIFYING[minify, between]}
    if sampler.compare:
        settings[GL.TEXTURE_COMPARE_MODE] = GL.COMPARE_REF_TO_TEXTURE
        settings[GL.TEXTURE_COMPARE_FUNC] = comparison(sampler.compare)
    for setting, value in (*settings.items(), *wraps):
        gl.SamplerParameteri(name, setting, value)
    if sampler.anisotropy > 1:
        gl.SamplerParameterf(name, GL.TEXTURE_MAX_ANISOTROPY, sampler.anisotropy)
    set_border, letter = (gl.SamplerParameterIiv, "i") if sampler.for_integers else (gl.SamplerParameterfv, "f")
    set_border(name, GL.TEXTURE_BORDER_COLOR, array(letter, _BORDERS[sampler.border]))
    return name
