"""The two compilers in the slangpy wheel, called through their C interfaces in a child process.

slangpy's Python API returns no SPIR-V. GLSL goes to the wheel's glslang, because Slang's own GLSL front end
silently compiles `array.length()` to 2147483647.
"""

import ctypes as c
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import ShaderError, Unsupported
from .source import read_bytes, read_text

_SLANG_LANGUAGE_2025 = 2025
_SLANG_STAGES = {"vertex": 1, "fragment": 5, "compute": 6}
_E_NO_INTERFACE, _E_NOT_FOUND = 0x80004002, 0x82000005
_NO_ENTRY = (
    'there is no compute entry point: mark one with [shader("compute")] and [numthreads(...)]. '
    'For a draw, mark them with [shader("vertex")] and [shader("fragment")], or name them in entry='
)
_Output = c.CFUNCTYPE(None, c.c_void_p, c.c_size_t, c.c_void_p)


class _SessionDescription(c.Structure):
    """SlangGlobalSessionDesc of slang.h."""

    _fields_ = (
        ("size", c.c_uint32),
        ("api_version", c.c_uint32),
        ("least_language_version", c.c_uint32),
        ("enable_glsl", c.c_bool),
        ("reserved", c.c_uint32 * 16),
    )


class _GlslangRequest(c.Structure):
    """glslang_CompileRequest_1_1 of slang-glslang.h."""

    _fields_ = (
        ("size", c.c_size_t),
        ("path", c.c_char_p),
        ("begin", c.c_void_p),
        ("end", c.c_void_p),
        ("on_diagnostic", _Output),
        ("diagnostic_data", c.c_void_p),
        ("on_output", _Output),
        ("output_data", c.c_void_p),
        ("stage", c.c_int),
        ("action", c.c_uint),
        ("optimization", c.c_uint),
        ("debug_info", c.c_uint),
        ("target_name", c.c_char_p),
        ("spirv_version", c.c_int * 3),
    )


def _library(folder: Path, name: str) -> c.CDLL:
    for path in sorted(folder.glob(f"*{name}*")):
        if {".so", ".dll", ".dylib"} & set(path.suffixes):
            return c.CDLL(str(path))
    raise Unsupported(f"the slangpy in {folder} has no {name} library: pip install 'pytest-mangekyo[shaders]'")


def _blob_bytes(blob: c.c_void_p) -> bytes:
    # ISlangBlob's methods: queryInterface, addRef, release, getBufferPointer, getBufferSize.
    methods = c.cast(blob, c.POINTER(c.POINTER(c.c_void_p)))[0]
    start = c.CFUNCTYPE(c.c_void_p, c.c_void_p)(methods[3])(blob)
    content = c.string_at(start, c.CFUNCTYPE(c.c_size_t, c.c_void_p)(methods[4])(blob))
    c.CFUNCTYPE(c.c_uint32, c.c_void_p)(methods[2])(blob)
    return content


class _FileSystem:
    """An ISlangFileSystem that hands over clean UTF-8: Slang lets a legacy byte swallow the line end after it."""

    def __init__(self, slang: c.CDLL) -> None:
        self.read: list[Path] = []
        self._slang = slang
        pointer = c.c_void_p
        # queryInterface, addRef, release, castAs, loadFile.
        self._methods = (
            c.CFUNCTYPE(c.c_uint32, pointer, pointer, pointer)(lambda *_: _E_NO_INTERFACE),
            c.CFUNCTYPE(c.c_uint32, pointer)(lambda _: 1),
            c.CFUNCTYPE(c.c_uint32, pointer)(lambda _: 1),
            c.CFUNCTYPE(pointer, pointer, pointer)(lambda *_: None),
            c.CFUNCTYPE(c.c_uint32, pointer, c.c_char_p, c.POINTER(pointer))(self._load),
        )
        self._table = (pointer * len(self._methods))(*(c.cast(method, pointer) for method in self._methods))
        self.interface = c.pointer(c.pointer(self._table))

    def _load(self, _this: int, name: bytes, blob: Any) -> int:
        path = Path(name.decode()).absolute()
        try:
            content = read_bytes(path) if path.suffix == ".slang-module" else f"{read_text(path)}\n".encode()
        except ShaderError:
            return _E_NOT_FOUND
        self.read.append(path)
        blob[0] = self._slang.slang_createBlob(content, c.c_size_t(len(content)))
        return 0


class Compilers:
    def __init__(self, _notify: Callable[[Any], None]) -> None:
        self._folder = Path()

    def use(self, slangpy_folder: Path) -> None:
        self._folder = slangpy_folder

    @cached_property
    def _slang(self) -> tuple[c.CDLL, c.c_void_p]:
        slang = _library(self._folder, "slang-compiler")
        slang.spCreateCompileRequest.restype = slang.slang_createBlob.restype = c.c_void_p
        slang.spGetDiagnosticOutput.restype = c.c_char_p
        description = _SessionDescription(c.sizeof(_SessionDescription), 0, _SLANG_LANGUAGE_2025)
        session = c.c_void_p()
        if slang.slang_createGlobalSession2(c.byref(description), c.byref(session)) < 0:
            raise ShaderError("the Slang compiler failed to start")
        return slang, session

    def slang(self, arguments: list[str]) -> tuple[bytes, list[Path]]:
        """Takes slangc's arguments. Returns the SPIR-V and every file that was read."""
        slang, session = self._slang
        request = c.c_void_p(slang.spCreateCompileRequest(session))
        files = _FileSystem(slang)
        try:
            slang.spSetFileSystem(request, files.interface)
            argv = (c.c_char_p * len(arguments))(*(argument.encode() for argument in arguments))
            blob = c.c_void_p()
            if (
                slang.spProcessCommandLineArguments(request, argv, len(argv)) < 0
                or slang.spCompile(request) < 0
                or slang.spGetTargetCodeBlob(request, 0, c.byref(blob)) < 0
            ):
                diagnostics = slang.spGetDiagnosticOutput(request).decode(errors="replace").strip()
                raise ShaderError(_NO_ENTRY if not diagnostics or "no exported symbols" in diagnostics else diagnostics)
            return _blob_bytes(blob), files.read
        finally:
            slang.spDestroyCompileRequest(request)

    def glslang(self, source: str, stage: str) -> bytes:
        text = c.create_string_buffer(source.encode())
        diagnostics, output = bytearray(), bytearray()
        request = _GlslangRequest(
            size=c.sizeof(_GlslangRequest),
            path=b"source",
            begin=c.addressof(text),
            end=c.addressof(text) + len(text) - 1,
            on_diagnostic=_Output(lambda data, size, _: diagnostics.extend(c.string_at(data, size))),
            on_output=_Output(lambda data, size, _: output.extend(c.string_at(data, size))),
            stage=_SLANG_STAGES[stage],
            spirv_version=(1, 3, 0),
        )
        if _library(self._folder, "slang-glslang").glslang_compile_1_1(c.byref(request)):
            raise ShaderError(diagnostics.decode(errors="replace").strip())
        return bytes(output)
