"""The two compilers in the slangpy wheel, called through their C interfaces in a child process.

slangpy's Python API returns no SPIR-V. GLSL goes to the wheel's glslang, because Slang's own GLSL front end
silently compiles `array.length()` to 2147483647.
"""

import ctypes as c
import json
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import ShaderError
from .counting.sources import with_slang_paths
from .declared import with_parameters
from .recipe import Compiled
from .repairs import for_slang
from .source import read_bytes, read_text

_SLANG_LANGUAGE_2025 = 2025
_SLANG_STAGES = {"vertex": 1, "fragment": 5, "compute": 6}
_E_NO_INTERFACE, _E_NOT_FOUND = 0x80004002, 0x82000005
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
    raise ShaderError(f"the slangpy in {folder} has no {name} library: pip install 'pytest-mangekyo[shaders]'")


def _blob_bytes(blob: c.c_void_p) -> bytes:
    # ISlangBlob's methods: queryInterface, addRef, release, getBufferPointer, getBufferSize.
    methods = c.cast(blob, c.POINTER(c.POINTER(c.c_void_p)))[0]
    start = c.CFUNCTYPE(c.c_void_p, c.c_void_p)(methods[3])(blob)
    content = c.string_at(start, c.CFUNCTYPE(c.c_size_t, c.c_void_p)(methods[4])(blob))
    c.CFUNCTYPE(c.c_uint32, c.c_void_p)(methods[2])(blob)
    return content


def _with_reflection(code: bytes, slang: c.CDLL, request: c.c_void_p, files: Mapping[Path, bytes]) -> Compiled:
    """Adds what the SPIR-V does not say: the parameters that were dropped from it, and the wave sizes."""
    slang.spGetReflection.restype = slang.spReflection_getEntryPointByIndex.restype = c.c_void_p
    reflection, blob = c.c_void_p(slang.spGetReflection(request)), c.c_void_p()
    slang.spReflection_ToJson(reflection, request, c.byref(blob))
    described = json.loads(_blob_bytes(blob), strict=False)
    made, waves = with_parameters(code, described), {}
    for index, entry in enumerate(described.get("entryPoints", [])):
        size = c.c_uint64()
        function = c.c_void_p(slang.spReflection_getEntryPointByIndex(reflection, c.c_uint64(index)))
        slang.spReflectionEntryPoint_getComputeWaveSize(function, c.byref(size))
        if size.value:
            waves[entry["name"]] = size.value
    return made._replace(code=with_slang_paths(made.code, files), wave_sizes=tuple(waves.items()))


class _FileSystem:
    """An ISlangFileSystem that hands over clean UTF-8: Slang lets a legacy byte swallow the line end after it."""

    def __init__(self, slang: c.CDLL, texts: Mapping[Path, str]) -> None:
        """`texts` stand in for the files of those names."""
        self.tried: list[Path] = []
        self.loaded: dict[Path, bytes] = {}
        self._texts = texts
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
        path = Path(name.decode().replace("\\", "/")).absolute()
        self.tried.append(path)
        try:
            if path.suffix == ".slang-module":
                content = read_bytes(path)
            else:
                content = f"{for_slang(self._texts[path] if path in self._texts else read_text(path))}\n".encode()
        except ShaderError:
            return _E_NOT_FOUND
        self.loaded[path] = content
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

    def slang(self, arguments: list[str], texts: Mapping[Path, str]) -> tuple[Compiled, list[Path]]:
        """Takes slangc's arguments. Also returns every file that it read or looked for."""
        slang, session = self._slang
        request = c.c_void_p(slang.spCreateCompileRequest(session))
        files = _FileSystem(slang, texts)
        try:
            slang.spSetFileSystem(request, files.interface)
            argv = (c.c_char_p * len(arguments))(*(argument.encode() for argument in arguments))
            blob = c.c_void_p()
            if (
                slang.spProcessCommandLineArguments(request, argv, len(argv)) < 0
                or slang.spCompile(request) < 0
                or slang.spGetTargetCodeBlob(request, 0, c.byref(blob)) < 0
            ):
                raise ShaderError(slang.spGetDiagnosticOutput(request).decode(errors="replace").strip())
            if "spirv" not in arguments:
                return Compiled(_blob_bytes(blob)), files.tried
            return _with_reflection(_blob_bytes(blob), slang, request, files.loaded), files.tried
        finally:
            slang.spDestroyCompileRequest(request)

    def glslang(self, source: str, stage: str, version: tuple[int, int], lines: bool) -> bytes:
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
            debug_info=lines,
            spirv_version=(*version, 0),
        )
        if _library(self._folder, "slang-glslang").glslang_compile_1_1(c.byref(request)):
            raise ShaderError(diagnostics.decode(errors="replace").strip())
        return bytes(output)
