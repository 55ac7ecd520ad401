"""Headless contexts: one for each of EGL's devices on Linux, and the desktop's own elsewhere."""

import os
import sys
from collections.abc import Iterator
from typing import Any

import moderngl

from ...errors import Unsupported
from .api import gl
from .khronos import GL

_HOW_TO_GET_A_DRIVER = {
    "darwin": "macOS has only OpenGL 4.1; --gpu-api webgpu reaches Metal.",
    "win32": "Install your GPU vendor's driver.",
}.get(
    sys.platform,
    "Install EGL and your GPU's driver or llvmpipe, the software one: "
    "apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri (Debian, Ubuntu), "
    "dnf install mesa-libEGL mesa-dri-drivers (Fedora), or pacman -S mesa (Arch).",
)
_HAS_EGL = sys.platform not in ("darwin", "win32")
#: glcontext's words for an index beyond EGL's last device.
_NO_SUCH_DEVICE = "requested device index"
_MOST_DEVICES = 64


def current_context(place: int) -> Any:
    """Raises Unsupported if that device has no OpenGL 4.5 that takes SPIR-V."""
    # These would override what is asked for here.
    for name in ("GLCONTEXT_DEVICE_INDEX", "GLCONTEXT_GLVERSION"):
        os.environ.pop(name, None)
    # EGL hands out every function, so libGL and the X libraries under it are not needed.
    egl: dict[str, Any] = dict(backend="egl", device_index=place, libegl="libEGL.so.1", libgl="libEGL.so.1")
    for version in (460, 450):
        try:
            context: Any = moderngl.create_standalone_context(require=version, **egl if _HAS_EGL else {})
            break
        except Exception as error:  # glcontext raises nothing narrower.
            problem = str(error)
    else:
        raise Unsupported(problem)
    if "GL_ARB_gl_spirv" not in context.extensions:
        renderer = context.info["GL_RENDERER"]
        context.release()
        raise Unsupported(f"{renderer} lacks GL_ARB_gl_spirv")
    gl.use(context.mglo._context.load)
    return context


def each_context() -> Iterator[tuple[int, Any]]:
    """With its place. Each is current until the next is asked for."""
    problems = []
    for place in range(_MOST_DEVICES if _HAS_EGL else 1):
        try:
            context = current_context(place)
        except Unsupported as lack:
            if _NO_SUCH_DEVICE in str(lack):
                break
            problems.append(str(lack))
        else:
            problems.append("")
            yield place, context
            context.release()
    if all(problems):
        why = f" ({'; '.join(dict.fromkeys(problems))})" * bool(problems)
        raise Unsupported(f"no device offers OpenGL 4.5 with SPIR-V{why}. {_HOW_TO_GET_A_DRIVER}")


def follow_vulkan() -> None:
    """Sets what never changes, so that a job gives the same picture on both APIs."""
    gl.ProvokingVertex(GL.FIRST_VERTEX_CONVENTION)
    # OpenGL calls an image's first row its bottom.
    gl.PointParameteri(GL.POINT_SPRITE_COORD_ORIGIN, GL.LOWER_LEFT)
    for switch in (GL.PROGRAM_POINT_SIZE, GL.FRAMEBUFFER_SRGB, GL.TEXTURE_CUBE_MAP_SEAMLESS, GL.SCISSOR_TEST):
        gl.Enable(switch)
    gl.Disable(GL.DITHER)
    for direction in (GL.PACK_ALIGNMENT, GL.UNPACK_ALIGNMENT):
        gl.PixelStorei(direction, 1)


def log_errors() -> None:
    gl.Enable(GL.DEBUG_OUTPUT)
    gl.DebugMessageControl(GL.DONT_CARE, GL.DONT_CARE, GL.DONT_CARE, 0, None, False)
    gl.DebugMessageControl(GL.DONT_CARE, GL.DEBUG_TYPE_ERROR, GL.DONT_CARE, 0, None, True)
