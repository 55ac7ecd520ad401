"""From a shader file to SPIR-V, by whichever compiler its suffix calls for."""

import importlib.metadata
import importlib.util
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import ShaderError, Unsupported, explains_itself
from ..process.child import Child, ChildLost
from .cache import ShaderCache
from .khronos import Capability
from .source import flattened_glsl, read_bytes, read_text
from .spirv import Module, Op, tidied_slang_output

__tracebackhide__ = explains_itself

_COMPILE_SECONDS = 300
_INSTALL = "pip install 'pytest-mangekyo[shaders]'"
# SPIR-V 1.3 runs on every Vulkan 1.1 device; Slang raises the version where the source needs it.
_SLANG_TARGET = ("-target", "spirv", "-profile", "spirv_1_3", "-fvk-use-entrypoint-name")
_GLSL_STAGES = {"compute": "comp", "vertex": "vert", "fragment": "frag"}
_REGISTER_SHIFTS = ("-fvk-b-shift", "0", "all", "-fvk-t-shift", "100", "all", "-fvk-u-shift", "200", "all")


class Compiler:
    def __init__(self, cache_folder: Path | None = None) -> None:
        self._cache = ShaderCache(cache_folder)
        self._child: Child | None = None

    def spirv(
        self, path: Path, defines: Mapping[str, object] | None = None, stage: str = "compute", entry: str | None = None
    ) -> bytes:
        """`entry` names a function of Slang or HLSL that is not marked as an entry point of `stage`."""
        path = path.resolve()
        if not isinstance(defines, Mapping | None):
            raise TypeError(f"defines= takes a dict of macros and their values, not {defines!r}")
        macros = {name: _macro_text(name, value) for name, value in (defines or {}).items()}
        match path.suffix.lower():
            case ".spv" if macros:
                raise ShaderError(f"{path.name} is already compiled, so defines= cannot change it")
            case ".spv":
                return read_bytes(path)
            case ".slang" | ".hlsl":
                return self._with_slang(path, macros, ["-entry", entry, "-stage", stage] if entry else [])
            case suffix if suffix in (f".{_GLSL_STAGES[stage]}", ".glsl"):
                return self._with_glslang(path, macros, stage)
        endings = f".slang, .hlsl, .{_GLSL_STAGES[stage]}, .glsl or .spv"
        raise ShaderError(f"{path.name}: a {stage} shader's name ends in {endings}")

    def close(self) -> None:
        if self._child:
            self._child.kill()

    @cached_property
    def _slangpy(self) -> tuple[Path, str] | None:
        """Its folder and version, found without importing it."""
        spec = importlib.util.find_spec("slangpy")
        if spec is None or spec.origin is None:
            return None
        return Path(spec.origin).parent, importlib.metadata.version("slangpy")

    def _with_slang(self, path: Path, macros: dict[str, str], entry: list[str]) -> bytes:
        source = read_text(path)
        if not self._slangpy:
            raise Unsupported(f"compiling {path.name} needs Slang: {_INSTALL}")
        language = path.suffix.lower()[1:]
        arguments = ["-lang", language, str(path), *entry, *_SLANG_TARGET, *_REGISTER_SHIFTS]
        arguments += [f"-D{name}={value}" for name, value in macros.items()]

        def build() -> tuple[bytes, list[Path]]:
            code, files = self._call(path, "slang", arguments)
            if _needs_newer_spirv(Module(code)):
                code, files = self._call(path, "slang", [word.replace("spirv_1_3", "spirv_1_5") for word in arguments])
            return tidied_slang_output(code), files

        return self._cache.get((self._slangpy[1], arguments, source), build)

    def _with_glslang(self, path: Path, macros: dict[str, str], stage: str) -> bytes:
        source = flattened_glsl(path, macros)
        if self._slangpy:
            key = (self._slangpy[1], source, stage)
            return self._cache.get(key, lambda: (self._call(path, "glslang", source, stage), []))
        program = shutil.which("glslang") or shutil.which("glslangValidator")
        if not program:
            raise Unsupported(f"compiling {path.name} needs glslang on PATH, or {_INSTALL}")
        recipe = (program, Path(program).stat().st_mtime_ns, source, stage)
        return self._cache.get(recipe, lambda: (_run_glslang(program, path, source, stage), []))

    def _call(self, path: Path, compiler: str, *arguments: Any) -> Any:
        assert self._slangpy
        try:
            if self._child is None or self._child.killed:
                self._child = Child(f"{__package__}.native:Compilers")
                self._child.call("use", self._slangpy[0], patience=_COMPILE_SECONDS)
            return self._child.call(compiler, *arguments, patience=_COMPILE_SECONDS)
        except ChildLost as loss:
            raise ShaderError(f"{path.name} does not compile: {compiler} {loss}") from None
        except ShaderError as error:
            raise ShaderError(f"{path.name} does not compile:\n{error}") from None


def _needs_newer_spirv(module: Module) -> bool:
    """Whether Slang has written what is invalid below SPIR-V 1.4, without raising the version."""
    # It gives buffers a storage class from which a matrix may not be loaded.
    if (Capability.CooperativeMatrixKHR,) in module.every(Op.Capability):
        return True
    # It lets one bool select among whole vectors or structs.
    bools = {words[0] for words in module.every(Op.TypeBool)}
    composites = {words[0] for words in module.every(Op.TypeVector, Op.TypeMatrix, Op.TypeArray, Op.TypeStruct)}
    conditions = {words[2] for words in module.every(Op.Select) if words[0] in composites}
    is_old = module.version < (1, 4)
    return is_old and any(len(w) > 1 and w[0] in bools and w[1] in conditions for _, w in module.instructions)


def _macro_text(name: str, value: object) -> str:
    text = str(int(value) if isinstance(value, bool) else value)
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()) or re.search(r"[\r\n]|\\$", text):
        raise ShaderError(f"defines= takes identifiers with one-line values, not {name!r}: {value!r}")
    return text


def _run_glslang(program: str, path: Path, source: str, stage: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "shader.spv")
        command = [program, "--stdin", "-S", _GLSL_STAGES[stage], "-V", "--target-env", "vulkan1.1", "-o", str(output)]
        done = subprocess.run(command, input=source.encode(), capture_output=True, timeout=_COMPILE_SECONDS)
        if done.returncode or not output.exists():
            diagnostics = (done.stdout + done.stderr).decode(errors="replace").removeprefix("stdin").strip()
            raise ShaderError(f"{path.name} does not compile:\n{diagnostics}")
        return output.read_bytes()
