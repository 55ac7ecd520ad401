"""GLSL through glslang.

The glslang in the slangpy wheel cannot open files, but it names the first #include that its preprocessor reaches.
That file is put in place and the compiler is asked again, so only the compiler decides what is included.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..errors import ShaderError
from .declared import declared_in
from .opengl import text as opengl
from .opengl.settling import settled
from .recipe import Compiled, Recipe
from .source import COMMENT, definitions, line_directive, read_text, without_comments

_DEEPEST, _MOST_INCLUDES = 32, 2000
#: Comments and strings come first, so that a directive inside one is passed over.
_DIRECTIVE = re.compile(
    COMMENT.pattern + r'|#[ \t]*(?:(?P<version>version\b[\w \t]*)|include[ \t]*["<](?P<include>[^">\n]+)[">])',
    re.DOTALL,
)
_ONCE = re.compile(r"^\s*#\s*pragma\s+once\b", re.MULTILINE)
_WANTED = re.compile(r"Could not process include directive for header name: \?(\d+)\?")
_NEWER = re.compile(r"requires (?:at least )?SPIR-V 1\.([4-6])|not supported for current targeted SPIR-V version")

#: From the text and a SPIR-V version to the code. It raises a ShaderError with the compiler's messages.
Glslang = Callable[[str, tuple[int, int]], bytes]


class _Include(NamedTuple):
    name: str
    line: int
    #: The file that it stands in comes last.
    through: tuple[Path, ...]


def compiled_glsl(recipe: Recipe, stage: str, glslang: Glslang) -> tuple[Compiled, list[Path]]:
    unit = _Unit(recipe)
    # SPIR-V 1.3 runs on every Vulkan 1.1 device.
    version = recipe.spirv or (1, 3)
    rewriter: opengl.Rewriter | None = None
    while True:
        rewriter = rewriter and opengl.Rewriter(stage, recipe.defaulted)
        try:
            return _finished(glslang(unit.text(rewriter), version), unit.declared, rewriter), unit.tried
        except ShaderError as error:
            lines = [line for line in str(error).splitlines() if line.strip()]
        lines.sort(key=lambda line: line.startswith("WARNING"))
        messages = "\n".join(lines)
        if wanted := _WANTED.search(messages):
            unit.paste(int(wanted[1]))
        elif not recipe.spirv and version < (1, 6) and _NEWER.search(messages):
            version = (1, version[1] + 1)
        elif not rewriter and opengl.is_for_opengl(unit.text(), messages):
            rewriter = opengl.Rewriter(stage, recipe.defaulted)
        else:
            raise ShaderError(messages)


def _finished(code: bytes, declared: list[str], rewriter: opengl.Rewriter | None) -> Compiled:
    if not rewriter:
        return Compiled(code, tuple(dict.fromkeys(declared)))
    code, unplaced = settled(code)
    in_the_dict = [opengl.ALL_LOOSE, *(f"{opengl.ALL_LOOSE}.{name}" for name in rewriter.uniforms)]
    names = tuple(dict.fromkeys(declared + rewriter.uniforms + in_the_dict))
    return Compiled(code, names, is_for_opengl=True, unplaced=unplaced, optional=tuple(rewriter.optional))


class _Unit:
    """A file with the includes that have been asked for so far."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._version: str | None = None
        self._includes: list[_Include] = []
        self._once: set[Path] = set()
        self._pasted = 0
        self.tried: list[Path] = []
        self.declared: list[str] = []
        preamble = self._marked(recipe.preamble, (recipe.path.with_name("preamble"),)) if recipe.preamble else ""
        self._body = preamble + self._marked(recipe.source(), (recipe.path,))

    def text(self, rewriter: opengl.Rewriter | None = None) -> str:
        version = self._version or "version 450"
        head = opengl.heading(version) if rewriter else [f"#{version}"]
        head += ["#extension GL_GOOGLE_include_directive : require", *definitions(self._recipe.defines)]
        return "\n".join([*head, rewriter.rewritten(self._body) if rewriter else self._body])

    def paste(self, number: int) -> None:
        name, line, through = self._includes[number]
        self._pasted += 1
        if self._pasted > _MOST_INCLUDES:
            raise ShaderError(f"it includes more than {_MOST_INCLUDES} files")
        # As glslang does, it looks beside each file on the way here, and then in the include folders.
        for folder in dict.fromkeys([*(file.parent for file in reversed(through)), *self._recipe.include]):
            self.tried.append(file := (folder / name.replace("\\", "/")).resolve())
            if file.is_file():
                break
        else:
            raise ShaderError(f"ERROR: {through[-1]}:{line}: cannot find the include {name}")
        if len(through) > _DEEPEST:
            cycle = through[-1 - through[::-1].index(file) :] if file in through else through
            chain = " -> ".join(one.name for one in (*cycle, file))
            raise ShaderError(f"ERROR: {through[-1]}:{line}: the includes never end: {chain}")
        content = "" if file in self._once else self._marked(read_text(file), (*through, file))
        replacement = f"\n{content}{line_directive(line, through[-1])}\n"
        self._body = self._body.replace(f'#include "?{number}?"', replacement, 1)

    def _marked(self, text: str, through: tuple[Path, ...]) -> str:
        """Numbers its includes, and takes out its #version, which must stand before our own lines."""

        def mark(found: re.Match[str]) -> str:
            if found["version"]:
                self._version = self._version or found["version"]
                return ""
            if found["include"]:
                self._includes.append(_Include(found["include"], text.count("\n", 0, found.start()) + 1, through))
                return f'#include "?{len(self._includes) - 1}?"'
            return found[0]

        if _ONCE.search(without_comments(text)):
            self._once.add(through[-1])
        self.declared += declared_in(text)
        return f"{line_directive(1, through[-1])}\n{_DIRECTIVE.sub(mark, text)}\n"
