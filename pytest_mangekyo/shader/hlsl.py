"""HLSL and Slang through the Slang compiler, and HLSL through DXC."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from ..errors import ShaderError
from .declared import declared_in
from .image_types import FORMATLESS
from .recipe import ANY_STAGE, STAGE_SUFFIXES, Compiled, Macros, Recipe, parsed_macros
from .reflect import entry_points
from .repairs import needs_newer_spirv
from .source import definitions, line_directive, read_text, without_comments
from .spirv import Module, Op

#: They keep HLSL's four kinds of register apart, and give the keywords binding_100 and binding_200 their numbers.
_SHIFTS = tuple(word for at, kind in enumerate("btus") for word in (f"-fvk-{kind}-shift", str(100 * at), "all"))
# In its HLSL mode Slang lets a `for` counter outlive its loop, as HLSL did before 2021. Little else differs.
_MODERN_HLSL, _OLD_HLSL = ("-lang", "slang", "-D__HLSL__=1", "-D__SLANG__=0"), ("-lang", "hlsl")
_NO_ENTRY = (
    'there is no {0} entry point: call it main, mark it with [shader("{0}")], or name it in entry=. '
    "A compute shader also needs [numthreads(...)]"
)
_IS_NO_ENTRY = re.compile(r"\A\Z|no exported symbols|no function found matching entry point name 'main'")
_KERNEL = re.compile(r"\[\s*numthreads\b[^\]]*\](?:\s*\[[^\]]*\])*\s*void\s+(\w+)", re.IGNORECASE)

#: From slangc's arguments, and texts that stand in for files, to the code and the files that were tried.
Slang = Callable[[list[str], Mapping[Path, str]], tuple[Compiled, list[Path]]]


def compiled_by_slang(
    recipe: Recipe, language: str, stage: str, entry: str | None, slang: Slang
) -> tuple[Compiled, list[Path]]:
    text = whole_text(recipe, entry)
    options = ["-target", "spirv", "-fvk-use-entrypoint-name", *["-g1"] * recipe.lines, *_options(recipe, entry)]

    def attempt(arguments: list[str], version: tuple[int, int]) -> tuple[Compiled, list[Path]]:
        return slang([*arguments, "-profile", "spirv_{}_{}".format(*version), *options], {recipe.path: text})

    problems, unmarked = [], None
    for arguments in _ways(recipe, language, stage, entry):
        try:
            # SPIR-V 1.3 runs on every Vulkan 1.1 device; Slang mostly raises the version where the source needs it.
            made, files = attempt(arguments, recipe.spirv or (1, 3))
            marked = entry_points(Module(made.code))
            own = [name for kind, name in marked if kind == stage and entry in (None, name)]
            if len(own) == 1 and len(marked) > 1 and _asks_too_much(Module(made.code)):
                arguments += ["-entry", own[0], "-stage", stage]
                made, files = attempt(arguments, recipe.spirv or (1, 3))
            elif not own and marked and "-entry" not in arguments and stage != ANY_STAGE:
                if (entry or "main") in (name for _, name in marked):
                    # Slang would make it an entry point of any stage that it was told to.
                    return made, files
                unmarked = unmarked or (made, files)
                continue
            if not recipe.spirv and needs_newer_spirv(Module(made.code)):
                made, files = attempt(arguments, (1, 5))
        except ShaderError as error:
            problems.append(_errors_first(str(error)))
            continue
        declared = dict.fromkeys([*made.declared, *declared_in(text), *_declared_in_files(files)])
        return made._replace(declared=tuple(declared)), files
    if unmarked:
        # Reflection says which entry points there are instead.
        return unmarked
    raise ShaderError(next((one for one in problems if not _IS_NO_ENTRY.search(one)), _NO_ENTRY.format(stage)))


def cuda_from_slang(recipe: Recipe, language: str, entry: str, slang: Slang) -> tuple[str, list[Path]]:
    """The CUDA C++ of one compute entry point."""
    options = ["-entry", entry, "-stage", "compute", "-target", "cuda", *_options(recipe, entry)]
    problems = []
    for mode in _modes(language):
        try:
            made, files = slang([*mode, str(recipe.path), *options], {recipe.path: whole_text(recipe, entry)})
        except ShaderError as error:
            problems.append(_errors_first(str(error)))
        else:
            return made.code.decode(errors="replace"), files
    raise ShaderError(f"for CUDA, {problems[0]}")


def _options(recipe: Recipe, entry: str | None) -> list[str]:
    # Macros that are given this way also reach imported modules.
    macros = [f"-D{name}={value}" for name, value in _macros(recipe, entry) if "(" not in name]
    return [*recipe.flags, *(f"-I{folder}" for folder in recipe.include), *macros]


def _modes(language: str) -> tuple[tuple[str, ...], ...]:
    return (_MODERN_HLSL, _OLD_HLSL) if language == "hlsl" else (("-lang", "slang"),)


def _asks_too_much(module: Module) -> bool:
    """Whether one entry point would need of a device what only the others use: their stages, or formatless images."""
    has_other_stages = any(kind not in STAGE_SUFFIXES for kind, _ in entry_points(module))
    return has_other_stages or any(words[0] in FORMATLESS for words in module.every(Op.Capability))


def _ways(recipe: Recipe, language: str, stage: str, entry: str | None) -> Iterator[list[str]]:
    """The likeliest first, since its errors are the ones that are shown."""
    named = ["-entry", entry or "main", "-stage", stage]
    # With no name, the entry points that are marked are compiled. The jobs of one file then share the work.
    entries: list[list[str]] = [[]] if stage == ANY_STAGE else [named] if entry and stage != "compute" else [[], named]
    # Slang has crashed on shifts together with explicit bindings.
    for shifts in (_SHIFTS, ()):
        for mode in _modes(language):
            for chosen in entries:
                yield [*mode, str(recipe.path), *chosen, *shifts]


def whole_text(recipe: Recipe, entry: str | None) -> str:
    """The source, after what cannot go on a command line."""
    head = definitions(macro for macro in _macros(recipe, entry) if "(" in macro[0])
    if recipe.preamble:
        head += [line_directive(1, recipe.path.with_name("preamble")), recipe.preamble]
    return "\n".join([*head, line_directive(1, recipe.path), recipe.source()]) if head else recipe.source()


def _macros(recipe: Recipe, entry: str | None) -> Macros:
    """Unity gives a kernel macros of its own, as in `#pragma kernel Blur RADIUS=4`."""
    kernels = dict(re.findall(r"^\s*#\s*pragma\s+kernel\s+(\w+)(.*)", without_comments(recipe.source()), re.MULTILINE))
    own = kernels.get(entry or next(iter(kernels), ""), "")
    return tuple(dict(parsed_macros(own.split()) + recipe.defines).items())


def _declared_in_files(files: list[Path]) -> Iterator[str]:
    for file in dict.fromkeys(files):
        with contextlib.suppress(ShaderError):
            yield from declared_in(read_text(file))


def _errors_first(diagnostics: str) -> str:
    # A note stays with the message before it.
    messages = re.split(r"\n(?=(?:fatal |internal )?error\b|warning\b)", diagnostics)
    return "\n".join(sorted(messages, key=lambda message: message.startswith("warning")))


def dxc_call(recipe: Recipe, stage: str, entry: str | None) -> tuple[list[str], Compiled]:
    """DXC's arguments but for its input and output, and what the source says that its code will not."""
    code = without_comments(recipe.source())
    kernels = _KERNEL.findall(code) if stage == "compute" else []
    if not entry and len(kernels) > 1:
        raise ShaderError(f"pass entry= one of its compute entry points: {', '.join(kernels)}")
    entry = entry or next(iter(kernels), "main")
    target = {4: "vulkan1.1spirv1.4", 5: "vulkan1.2", 6: "vulkan1.3"}.get((recipe.spirv or (1, 3))[1], "vulkan1.1")
    profile = {"compute": "cs", "vertex": "vs", "fragment": "ps"}[stage]
    arguments = ["-spirv", "-T", f"{profile}_6_6", "-E", entry, f"-fspv-target-env={target}", *_SHIFTS]
    arguments += ["-fspv-preserve-bindings", *["-fspv-debug=line"] * recipe.lines, *recipe.flags]
    arguments += [f"-I{folder}" for folder in (recipe.path.parent, *recipe.include)]
    arguments += [f"-D{name}={value}" for name, value in _macros(recipe, entry) if "(" not in name]
    wave = re.search(rf"\[\s*WaveSize\s*\(\s*(\d+)\s*\)\s*\](?:\s*\[[^\]]*\])*\s*void\s+{re.escape(entry)}\b", code)
    return arguments, Compiled(b"", tuple(declared_in(code)), ((entry, int(wave[1])),) if wave else ())
