"""OpenGL's functions, called directly: moderngl has no fences, timestamps, texture views or stencil state."""

import ctypes as c
from collections.abc import Callable, Hashable, Iterable
from contextlib import ExitStack
from typing import Any

from ...errors import GpuError
from .khronos import GL
from .signatures import SIGNATURES

_TYPES: dict[str, Any] = {
    "": None,
    "B": c.c_ubyte,
    "i": c.c_int,
    "I": c.c_uint,
    "n": c.c_ssize_t,
    "Q": c.c_uint64,
    "f": c.c_float,
    "d": c.c_double,
    "P": c.c_void_p,
}
_ERRORS = {
    GL.INVALID_ENUM: "GL_INVALID_ENUM",
    GL.INVALID_VALUE: "GL_INVALID_VALUE",
    GL.INVALID_OPERATION: "GL_INVALID_OPERATION",
    GL.INVALID_FRAMEBUFFER_OPERATION: "GL_INVALID_FRAMEBUFFER_OPERATION",
    GL.OUT_OF_MEMORY: "out of memory (GL_OUT_OF_MEMORY)",
    GL.CONTEXT_LOST: "that the device was lost (GL_CONTEXT_LOST)",
}
_MOST_MESSAGES, _MESSAGE_BYTES = 4, 1 << 14

#: A function and its arguments, to be called later.
Call = tuple[Any, ...]
#: Calls that set state, each by what it sets.
State = dict[Hashable, Call]


class _Functions:
    """Of the process's one current context."""

    def use(self, address_of: Callable[[str], int]) -> None:
        vars(self).clear()
        self._address_of = address_of

    def __getattr__(self, name: str) -> Any:
        parameters, result = SIGNATURES[name]
        if not (address := self._address_of(f"gl{name}")):
            raise GpuError(f"the OpenGL driver has no gl{name}")
        vars(self)[name] = function = c.CFUNCTYPE(_TYPES[result], *map(_TYPES.__getitem__, parameters))(address)
        return function


gl = _Functions()


def array(letter: str, values: Iterable[float]) -> Any:
    listed = list(values)
    return (_TYPES[letter] * len(listed))(*listed)


def asked(function: Any, *arguments: int, letter: str = "i") -> Any:
    """The one number that a function writes through its last parameter."""
    answer = _TYPES[letter]()
    function(*arguments, c.byref(answer))
    return answer.value


def made(owner: ExitStack, create: Any, delete: Any, *kind: int) -> int:
    """An object's name. It is deleted when `owner` closes."""
    name = array("I", [0])
    create(*kind, 1, name)
    owner.callback(delete, 1, name)
    return int(name[0])


def constant_buffer(owner: ExitStack, data: bytes) -> int:
    buffer = made(owner, gl.CreateBuffers, gl.DeleteBuffers)
    gl.NamedBufferStorage(buffer, len(data), data, 0)
    return buffer


class OutOfMemory(GpuError):
    pass


def raise_errors() -> None:
    """Those of all calls since the last time, with the driver's own words for them."""
    if code := gl.GetError():
        log = c.create_string_buffer(_MESSAGE_BYTES)
        gl.GetDebugMessageLog(_MOST_MESSAGES, len(log), None, None, None, None, None, log)
        said = dict.fromkeys(filter(None, log.raw.decode(errors="replace").split("\0")))
        kind = OutOfMemory if code == GL.OUT_OF_MEMORY else GpuError
        raise kind("\n".join([f"OpenGL reported {_ERRORS.get(code, hex(code))}", *said]))


def forget_errors() -> None:
    """A driver may hold one of each kind."""
    for _ in _ERRORS:
        gl.GetError()
