"""From CUDA C++, or from what Slang makes of a shader, to PTX with its signature."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import ShaderError
from ..recipe import Compiled, Recipe
from ..reflect import reflect, specialization_constants
from ..spirv import Decoration, Module, Op
from .nvrtc import Output
from .ptx import PtxModule
from .signatures import Signature, last_name, signature_from, signed
from .sources import Sources

_MOST_LOG_LINES = 60
#: Slang's prelude leaves these types out unless it is told.
_SLANG_TYPES = {"__half": "HALF", "__nv_bfloat16": "BF16", "__nv_fp8": "FP8"}


@dataclass(frozen=True)
class Toolkit:
    version: tuple[int, int]
    architectures: Sequence[int]
    folders: Sequence[str]
    compile: Callable[[Mapping[str, str], Sequence[str], str | None], Output]

    def options(self, architecture: str, flags: Sequence[str] = ()) -> list[str]:
        """A card that is newer than NVRTC gets the newest PTX that it can make."""
        number = int(re.sub(r"\D", "", architecture))
        nearest = max((one for one in self.architectures if one <= number), default=number)
        target = architecture.removeprefix("sm_") if nearest == number else nearest
        has_own = any(flag.startswith(("-arch", "--gpu-architecture")) for flag in flags)
        return [*[f"-arch=compute_{target}"] * (not has_own), *(f"-I{folder}" for folder in self.folders), *flags]


def compiled_cuda(recipe: Recipe, expression: str | None, toolkit: Toolkit) -> tuple[Compiled, list[Path]]:
    """`expression` names an instance of a template."""
    sources = Sources(recipe, toolkit.folders)
    options = ["-default-device", "-w", *toolkit.options(recipe.architecture, recipe.flags)]
    while not (output := toolkit.compile(sources.texts, options, expression)).ptx:
        if not (sources.find_header(output.log) or sources.leave_out_host_code(output.log)):
            raise ShaderError("\n".join([_shortened(output.log), *sources.remarks]))
    module = PtxModule(output.ptx)
    used = {
        last_name(one.name) for name in module.entries for one in module.kernel(name).variables if one.space == "global"
    }
    if used and "-default-device" not in recipe.flags and (of_host := used & sources.host_variables()):
        raise ShaderError(
            f"a kernel uses the host's variable {min(of_host)}: make it a parameter, __constant__ or __device__"
        )
    signature = _signature(toolkit, sources.texts, options, expression, output, is_slang=False)
    if expression:
        signature["kernels"] = {output.symbol: signature["kernels"][output.symbol] | {"name": expression}}
    return Compiled(signed(output.ptx, signature), language="PTX"), sources.tried


def compiled_slang(recipe: Recipe, spirv: Compiled, entry: str, text: str, toolkit: Toolkit) -> Compiled:
    """`text` is Slang's CUDA. Only its SPIR-V tells the group's size, and which uniforms are constants."""
    module = Module(spirv.code)
    interface = reflect(module, entry, {})
    pointers = {one.path[-1] for block in interface.blocks for one in block.fields if one.target and one.path}
    start = text.index("\n#line ")
    prelude, own = text[:start], _mended(text[start:], pointers)
    # As in Direct3D, tiny floats are zeros. Slang passes `precise` on, which CUDA does not know.
    flags = [
        "-w",
        "--ftz=true",
        *(f"-DSLANG_CUDA_ENABLE_{macro}=1" for name, macro in _SLANG_TYPES.items() if name in own),
    ]
    is_precise = bool(re.search(r"\bprecise\s", text[start:]))
    options = toolkit.options(recipe.architecture, flags + ["--fmad=false"] * is_precise)
    texts = {recipe.path.as_posix(): prelude + own}
    if not (output := toolkit.compile(texts, options, None)).ptx:
        raise ShaderError(f"NVRTC refuses what Slang made of it for CUDA:\n{_shortened(output.log)}")
    signature = _signature(toolkit, texts, options, None, output, is_slang=True)
    for kernel in signature["kernels"].values():
        kernel |= {"name": entry, "block": interface.group_size}
    signature |= {"declared": spirv.declared, "constants": _constants(module)}
    return spirv._replace(code=signed(output.ptx, signature), language="PTX")


def _signature(
    toolkit: Toolkit, texts: Mapping[str, str], options: list[str], kernel: str | None, made: Output, *, is_slang: bool
) -> Signature:
    if not (debugged := toolkit.compile(texts, [*options, "-G"], kernel)).ptx:
        raise ShaderError(f"with -G, which gives the parameters' types:\n{_shortened(debugged.log)}")
    return signature_from(debugged.ptx, PtxModule(made.ptx).entries, is_slang)


def _mended(text: str, pointers: set[str]) -> str:
    """Blocks of uniforms are put in constant memory themselves, and not pointed to from there."""

    def inlined(member: re.Match[str]) -> str:
        return member[0] if member[2] in pointers else f"{member[1]} {member[2]}{member[3]}[1];"

    def with_blocks(struct: re.Match[str]) -> str:
        return re.sub(r"(\w+_\d+) *\* *(\w+?)(_\d+);", inlined, struct[0])

    text = re.sub(r"struct GlobalParams_\d+\s*\{[^}]*\}", with_blocks, text)
    # __ldg is for global memory alone, and Slang also splits a vector's load for it.
    return re.sub(r"\bprecise\s", "", text.replace("__ldg(", "*("))


def _constants(module: Module) -> list[list[object]]:
    """The name, id, dtype and default of each specialization constant."""
    defaults = {}
    for one in module.instructions:
        if one.op in (Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse):
            words = one.words[2:] or (int(one.op == Op.SpecConstantTrue),)
            defaults[module.decorations[one.words[1]].get(Decoration.SpecId)] = np.array(words, np.uint32)
    return [
        [one.name, one.id, "bool" if one.is_bool else one.dtype.name, defaults[one.id].view(one.dtype)[0].item()]
        for one in specialization_constants(module)
    ]


def _shortened(log: str) -> str:
    return "\n".join(log.strip().splitlines()[:_MOST_LOG_LINES])
