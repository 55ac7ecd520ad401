"""Programs, linked once for each set of shaders."""

import ctypes as c
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from ...errors import GpuError, Unsupported
from ...job.plan import Dispatch, Draw, Program
from ..watchdog import Watchdog
from .api import array, asked, gl
from .description import limit
from .dialect import KINDS, Unit, for_opengl
from .khronos import GL

_SHADERS = {"compute": GL.COMPUTE_SHADER, "vertex": GL.VERTEX_SHADER, "fragment": GL.FRAGMENT_SHADER}
#: By stage, in the order of KINDS.
_LIMITS = {
    "compute": (
        *(GL.MAX_COMPUTE_SHADER_STORAGE_BLOCKS, GL.MAX_COMPUTE_UNIFORM_BLOCKS),
        *(GL.MAX_COMPUTE_TEXTURE_IMAGE_UNITS, GL.MAX_COMPUTE_IMAGE_UNIFORMS),
    ),
    "vertex": (
        *(GL.MAX_VERTEX_SHADER_STORAGE_BLOCKS, GL.MAX_VERTEX_UNIFORM_BLOCKS),
        *(GL.MAX_VERTEX_TEXTURE_IMAGE_UNITS, GL.MAX_VERTEX_IMAGE_UNIFORMS),
    ),
    "fragment": (
        *(GL.MAX_FRAGMENT_SHADER_STORAGE_BLOCKS, GL.MAX_FRAGMENT_UNIFORM_BLOCKS),
        *(GL.MAX_TEXTURE_IMAGE_UNITS, GL.MAX_FRAGMENT_IMAGE_UNIFORMS),
    ),
    "": (
        *(GL.MAX_SHADER_STORAGE_BUFFER_BINDINGS, GL.MAX_UNIFORM_BUFFER_BINDINGS),
        *(GL.MAX_COMBINED_TEXTURE_IMAGE_UNITS, GL.MAX_IMAGE_UNITS),
    ),
}
_NOUNS = ("storage blocks", "uniform blocks", "textures", "storage images")
_LOG_BYTES = 4096


@dataclass(frozen=True)
class LinkedProgram:
    name: int
    #: By kind, what each of OpenGL's binding points must be given.
    units: Mapping[str, Sequence[Unit]]
    #: For each of the device's clip distances, whether the vertex shader writes it.
    clips: Sequence[tuple[int, bool]]


class Programs:
    def __init__(self, watchdog: Watchdog) -> None:
        self._watchdog = watchdog
        self._owner = ExitStack()
        self._linked: dict[Any, LinkedProgram] = {}

    def __len__(self) -> int:
        return len(self._linked)

    def get(self, step: Dispatch | Draw, *, is_shifted: bool = False) -> LinkedProgram:
        """A shifted one is told its first group. So is a draw's first instance, where commands may give one."""
        if isinstance(step, Dispatch):
            stages = {"compute": step.program}
        else:
            stages = {"vertex": step.vertex} | ({"fragment": step.fragment} if step.fragment else {})
            is_shifted = bool(step.indirect)
        if any(one.kind == "attachment" for one in step.bindings):
            raise Unsupported(f"OpenGL has no input attachments, which {step.name} needs")
        if (key := (*stages.values(), is_shifted)) not in self._linked:
            self._linked[key] = self._link(step.name, stages, is_shifted)
            self._watchdog.heartbeat()
        return self._linked[key]

    def clear(self) -> None:
        self._linked.clear()
        gl.UseProgram(0)
        self._owner.close()

    def _link(self, title: str, stages: Mapping[str, Program], is_shifted: bool) -> LinkedProgram:
        name = gl.CreateProgram()
        self._owner.callback(gl.DeleteProgram, name)
        units: dict[str, list[Unit]] = {kind: [] for kind in KINDS}
        distances = 0
        for stage, program in stages.items():
            # Stages share no binding point, since OpenGL would hold their declarations to each other.
            taken = tuple(map(len, units.values()))
            lowered = for_opengl(program, stage, taken, is_shifted, stages.get("fragment"))
            _check_limits(title, stage, lowered.units)
            for kind in KINDS:
                units[kind] += lowered.units[kind]
            distances = max(distances, lowered.clip_distances)
            gl.AttachShader(name, self._compiled(title, stage, lowered.code))
        _check_limits(title, "", units)
        gl.LinkProgram(name)
        if not asked(gl.GetProgramiv, name, GL.LINK_STATUS):
            raise _refusal(f"link {title}", gl.GetProgramInfoLog, name)
        return LinkedProgram(name, units, [(at, at < distances) for at in range(limit(GL.MAX_CLIP_DISTANCES))])

    def _compiled(self, title: str, stage: str, code: bytes) -> int:
        shader = gl.CreateShader(_SHADERS[stage])
        self._owner.callback(gl.DeleteShader, shader)
        gl.ShaderBinary(1, array("I", [shader]), GL.SHADER_BINARY_FORMAT_SPIR_V, code, len(code))
        gl.SpecializeShaderARB(shader, b"main", 0, None, None)
        if not asked(gl.GetShaderiv, shader, GL.COMPILE_STATUS):
            raise _refusal(f"compile the {stage} shader of {title}", gl.GetShaderInfoLog, shader)
        return int(shader)


def _check_limits(title: str, stage: str, units: Mapping[str, Sequence[Unit]]) -> None:
    for kind, noun, most in zip(KINDS, _NOUNS, map(limit, _LIMITS[stage]), strict=True):
        if len(units[kind]) > most:
            where = f"a {stage} shader" if stage else "a program"
            raise Unsupported(f"its OpenGL allows {most} {noun} in {where}, and {title} needs {len(units[kind])}")


def _refusal(what: str, get_log: Any, name: int) -> GpuError:
    log = c.create_string_buffer(_LOG_BYTES)
    get_log(name, len(log), None, log)
    said = log.value.decode(errors="replace").strip()
    return GpuError(f"the OpenGL driver did not {what}" + (f":\n{said}" if said else ", and gave no reason"))
