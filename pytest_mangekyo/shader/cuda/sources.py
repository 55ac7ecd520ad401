"""Makes a .cu file, as written for nvcc, fit for NVRTC, which has no host compiler and none of its headers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import ShaderError
from ..recipe import Recipe
from ..source import DIRECTIVE, definitions, line_directive, read_text, without_comments, without_directives

_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)(["<])([^">\n]+)[">]', re.MULTILINE)
#: They declare the host's side of CUDA. NVRTC has the device's side built in.
_FOR_THE_HOST = re.compile(
    r"cuda(_runtime(_api)?|_profiler_api)?\.h|device_launch_parameters\.h|thrust/.*|cu(blas|fft).*"
    r"|cuda_\w+_interop\.h|cuda(E?GL|VDPAU|D3D\d+)\.h"
)
_OF_STD = "abs fabs fmin fmax fma fmod floor ceil round trunc sqrt exp exp2 log log2 pow sin cos tan tanh"
_OF_STD += " atan2 erf isnan isinf isfinite"
#: What kernels use of the C library's headers.
_STAND_IN = "\n".join(
    [
        "#ifndef MANGEKYO_STAND_IN\n#define MANGEKYO_STAND_IN",
        *(
            f"typedef signed {name} int{bits}_t; typedef unsigned {name} uint{bits}_t;"
            for bits, name in ((8, "char"), (16, "short"), (32, "int"))
        ),
        # As libcu++ has them under NVRTC, which cooperative groups bring in.
        "typedef long long int64_t, intptr_t; typedef unsigned long long uint64_t, uintptr_t;",
        "typedef unsigned int uint; typedef unsigned short ushort;",
        "namespace std { using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::size_t;",
        "using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t;",
        *(f"using ::{name};" for name in _OF_STD.split()),
        "}",
        *(
            f"#ifndef {name}\n#define {name} {value}\n#endif"
            for name, value in {
                "INFINITY": "__int_as_float(0x7f800000)",
                "NAN": "__int_as_float(0x7fffffff)",
                "M_PI": "3.14159265358979323846",
                "FLT_MAX": "0x1.fffffep127f",
                "FLT_MIN": "0x1p-126f",
                "FLT_EPSILON": "0x1p-23f",
                "DBL_MAX": "0x1.fffffffffffffp1023",
                "INT_MAX": "0x7fffffff",
                "INT_MIN": "(-0x7fffffff - 1)",
                "UINT_MAX": "0xffffffffu",
                # To an #if, a missing macro would silently be 0.
                "CUDA_VERSION": "(__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)",
                "CUDART_VERSION": "CUDA_VERSION",
            }.items()
        ),
        "#endif\n",
    ]
)
#: Files rely on it to bring these in.
_OF_CUBLAS = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"
_LITERAL = re.compile(r"""(?<!extern )"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""")
_SCOPE = re.compile(r'\s*((inline\s+)?namespace\b[\s\w:]*|extern\s*"C(\+\+)?"\s*)')
_FOR_THE_DEVICE = ("__global__", "__device__", "__constant__", "__shared__", "__managed__", "threadIdx")
_DEFINITION = re.compile(r"(?s)\s*(?:#\s*define\s+|-D\s*|--define-macro=)(\w+)(.*)")
#: Without a specialization, in whole or in part, its template would silently take its place.
_SPECIAL_CLASS = re.compile(
    r"template\s*<[^{;]*?>\s*(?:struct|class)\s+[\w:]+\s*<[^{;]*?>(?=\s*(?:final\s*)?(?:\{|:(?!:)))"
)
_SPECIAL_VARIABLE = re.compile(r"template\s*<[^{;]*?>[^{(=;]*\w\s*<[^{(=;]*>\s*=")
_CONSTEXPR_FUNCTION = re.compile(r"[^{=]*?\bconstexpr\b[^{=(]*?(\w+)\s*(?:<[^{(]*>\s*)?\(")
#: The name of a type or of a variable.
_NAMED = re.compile(r"(?:struct|class|enum(?:\s+class)?)\s+(\w+)\s*[:{]|[^(){}=\[]*?[\s*&](\w+)\s*[=\[;]")
_NO_VARIABLE = re.compile(r"[^=]*\b(const|constexpr|typedef|using|struct|class|enum|template|namespace)\b")
_ERROR = re.compile(r"^(.+)\((\d+)\): error\b.*", re.MULTILINE)
_UNOPENED = re.compile(
    r'^(?:(.+)\(\d+\): catastrophic|Command-line) error: cannot open source file "(.+)"', re.MULTILINE
)
#: Goes before each path, so that NVRTC cannot read a file beside it, of whose changes the cache would not know.
_IN_MEMORY = "memory:"
_MOST_FILES = 2000


class Sources:
    """A source and the user's headers that it includes, each under its full path."""

    def __init__(self, recipe: Recipe, own_folders: Sequence[str]) -> None:
        self._recipe, self._own_folders = recipe, own_folders
        self._texts: dict[str, str] = {}
        #: Every file that was looked for.
        self.tried: list[Path] = []
        self._stood_in: dict[str, None] = {}
        self._left_out: list[str] = []
        #: For each name that only NVRTC could work out, a header that includes the file.
        self._forwarded: dict[str, str] = {}
        self._add(recipe.path, recipe.source())
        head = definitions(recipe.defines)
        if recipe.preamble:
            head += [line_directive(1, recipe.path.with_name("preamble")), self._found(recipe.preamble, recipe.path)]
        self._head = "\n".join([*head, ""])

    @property
    def texts(self) -> dict[str, str]:
        (name, source), *headers = (
            (_IN_MEMORY + path, f"{line_directive(1, Path(path))}\n{text}") for path, text in self._texts.items()
        )
        stood_in = {one: _OF_CUBLAS * one.startswith("cublas") + _STAND_IN for one in self._stood_in}
        return {name: self._head + source, **dict(headers), **self._forwarded, **stood_in}

    @property
    def remarks(self) -> list[str]:
        """What may explain an error."""
        stood_in = [f"These headers are the host's, or were not found, and were left out: {', '.join(self._stood_in)}"]
        left_out = ["This was taken for the host's code, and left out:", *self._left_out[:5]]
        return stood_in * bool(self._stood_in) + left_out * bool(self._left_out)

    def find_header(self, log: str) -> bool:
        """Looks for one that a macro or a flag names. Returns whether there is now more to compile with."""
        if not (lack := _UNOPENED.search(log)) or lack[2] in self._forwarded:
            return False
        line = f'#include "{lack[2]}"\n'
        if (found := self._found(line, Path(lack[1] or self._recipe.path))) != line:
            self._forwarded[lack[2]] = found
        return found != line

    def leave_out_host_code(self, log: str) -> bool:
        """Blanks the declarations that have errors and are not for the device. Returns whether there were any."""
        errors, before, marks = list(_ERROR.finditer(log)), len(self._left_out), self._device_marks()
        for name in sorted({error[1] for error in errors} & self._texts.keys()):
            text = self._texts[name]
            # From the end, since what takes a declaration's place may be longer.
            for start, stop, is_nested in reversed(list(_declarations(text))):
                first, last = (1 + text.count("\n", 0, at) for at in (start, stop))
                own = [error[0] for error in errors if error[1] == name and first <= int(error[2]) <= last]
                if own and not self._is_needed(declaration := text[start:stop], marks):
                    self._left_out.append(own[0])
                    blank = re.sub(rf"(?m)({DIRECTIVE.pattern})|.", lambda found: found[1] or " ", declaration)
                    text = text[:start] + _placeholder(declaration, is_nested) + blank + text[stop:]
            self._texts[name] = text
        return len(self._left_out) > before

    def host_variables(self) -> set[str]:
        """NVRTC makes a copy of each on the device, which never gets what the host's code puts in it."""
        marks, found = self._device_marks(), dict[bool, set[str]]()
        for one in self._all_declarations():
            if (named := _NAMED.match(one)) and named[2]:
                found.setdefault(bool(marks.search(one) or _NO_VARIABLE.match(one)), set()).add(named[2])
        return found.get(False, set()) - found.get(True, set())

    def _all_declarations(self) -> Iterator[str]:
        return (text[start:stop] for text in self._texts.values() for start, stop, _ in _declarations(text))

    def _device_marks(self) -> re.Pattern[str]:
        """The words that show code to be the device's, and the macros that lead to them."""
        lines = [*self._recipe.flags, *(one for text in self.texts.values() for one in DIRECTIVE.findall(text))]
        macros = [(found[1], set(re.findall(r"\w+", found[2]))) for found in map(_DEFINITION.match, lines) if found]
        marks = set(_FOR_THE_DEVICE)
        while new := {name for name, words in macros if words & marks} - marks:
            marks |= new
        return re.compile(rf"\b(?:{'|'.join(sorted(marks))})\b")

    def _is_needed(self, declaration: str, marks: re.Pattern[str]) -> bool:
        """Whether a kernel might compute something else without it, rather than fail to compile."""
        is_placeholder = declaration.endswith(">;") and _SPECIAL_CLASS.match(declaration[:-1] + "{")
        if marks.search(declaration) or _SPECIAL_VARIABLE.match(declaration) or is_placeholder:
            return True
        # Constants may come from such a function, and another of its overloads would take its place.
        function = _CONSTEXPR_FUNCTION.match(declaration)
        others = map(_CONSTEXPR_FUNCTION.match, self._all_declarations())
        return bool(function and sum(bool(other and other[1] == function[1]) for other in others) > 1)

    def _add(self, path: Path, text: str) -> None:
        if len(self._texts) > _MOST_FILES:
            raise ShaderError(f"it includes more than {_MOST_FILES} files")
        self._texts[path.as_posix()] = ""
        self._texts[path.as_posix()] = self._found(text, path)

    def _found(self, text: str, path: Path) -> str:
        def resolved(found: re.Match[str]) -> str:
            name = found[3].replace("\\", "/")
            places = [
                (folder / name).resolve() for folder in (path.parent, *self._recipe.include, self._recipe.path.parent)
            ]
            self.tried += places
            if file := next(filter(Path.is_file, places), None):
                if file.as_posix() not in self._texts:
                    self._add(file, read_text(file))
                return f'{found[1]}"{_IN_MEMORY}{file.as_posix()}"'
            is_cudas = any(Path(folder, name).is_file() for folder in self._own_folders)
            if _FOR_THE_HOST.fullmatch(name) or (found[2] == "<" and not is_cudas) or name in ("stdio.h", "math.h"):
                self._stood_in[name] = None
            return found[0]

        return _INCLUDE.sub(resolved, without_comments(text))


def with_folders_of_flags(recipe: Recipe) -> Recipe:
    """What -I names is searched as `include=` is."""
    folders, others, flags = [], [], iter(recipe.flags)
    for flag in flags:
        if found := re.fullmatch(r"(?:-I|--include-path)=?(.*)", flag):
            folders.append(Path(found[1] or next(flags, "")).resolve())
        else:
            others.append(flag)
    return replace(recipe, include=(*recipe.include, *folders), flags=tuple(others)) if folders else recipe


def _placeholder(declaration: str, is_nested: bool) -> str:
    """It keeps a template, or the same name in an outer namespace, from standing in. To use it is an error."""
    if special := _SPECIAL_CLASS.match(declaration):
        return " ".join(special[0].split()) + ";"
    named = _NAMED.match(declaration)
    is_own = not re.match(r"template\b|using\s+[\w:]+(\s+[\w:]+)?\s*;|struct \w+;", declaration)
    return f"struct {named[1] or named[2]};" if named and is_own and is_nested else ""


def _declarations(text: str) -> Iterator[tuple[int, int, bool]]:
    """The start and the end of each one that lies in a namespace, and whether that is an inner one."""
    code = _LITERAL.sub(_spaces, without_directives(text))
    start = depth = scopes = 0
    for found in re.finditer(r"[{};]", code):
        is_scope = not depth and (found[0] == "}" or (found[0] == "{" and _SCOPE.fullmatch(code, start, found.start())))
        depth += 0 if is_scope else {"{": 1, "}": -1, ";": 0}[found[0]]
        if not depth:
            if is_scope:
                scopes += 1 if found[0] == "{" else -1
            else:
                yield found.end() - len(code[start : found.end()].lstrip()), found.end(), scopes > 0
            start = found.end()


def _spaces(found: re.Match[str]) -> str:
    return re.sub(r".", " ", found[0])
