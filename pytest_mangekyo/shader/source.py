"""Shader text as people save it."""

import codecs
import re
from pathlib import Path

from ..errors import ShaderError
from ..units import size_text

LARGEST_FILE = 32 << 20
_COMMENT = re.compile(r'"[^"\n]*"|//(?:\\\n|[^\n])*|/\*.*?\*/', re.DOTALL)
_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]\s*')
_VERSION = re.compile(r"\s*#\s*version\b.*")
_INCLUDE_EXTENSION = re.compile(r"\s*#\s*extension\s+GL_(GOOGLE_include_directive|ARB_shading_language_include)\b.*")
_MOST_INCLUDES = 2000


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise ShaderError(f"cannot read the shader {path}: {error.strerror}") from None
    if len(content) > LARGEST_FILE:
        raise ShaderError(f"{path} is larger than the {size_text(LARGEST_FILE)} that a shader may have")
    return content


def read_text(path: Path) -> str:
    content = read_bytes(path)
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Bytes of a legacy code page can only be in comments, where they do not matter.
    text = content.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    # Code pasted from a web page brings no-break spaces.
    return re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")


def _without_comments(text: str) -> str:
    return _COMMENT.sub(lambda found: found[0] if found[0][0] == '"' else " " + "\n" * found[0].count("\n"), text)


def flattened_glsl(path: Path, defines: dict[str, str]) -> str:
    """The file with its includes pasted in, and `#line` directives that keep errors pointing at the source."""
    lines: list[str] = []
    pasted = 0

    def line_directive(number: int, file: Path) -> str:
        name = file.as_posix().replace('"', "'")
        return f'#line {number} "{name}"'

    def paste(file: Path, open_files: tuple[Path, ...]) -> None:
        nonlocal pasted
        pasted += 1
        if pasted > _MOST_INCLUDES:
            raise ShaderError(f"{path} includes more than {_MOST_INCLUDES} files")
        lines.append(line_directive(1, file))
        for number, line in enumerate(_without_comments(read_text(file)).split("\n"), 1):
            if _VERSION.fullmatch(line) and not versions:
                versions.append(line)
                lines.append("")
            elif not (include := _INCLUDE.fullmatch(line)):
                lines.append("" if _INCLUDE_EXTENSION.fullmatch(line) else line)
            elif not (target := (file.parent / include[1].replace("\\", "/")).resolve()).is_file():
                # Left to the preprocessor, since the line may be in a branch that is not taken.
                lines.append(f'#error "cannot find the include {include[1]}"')
            else:
                # A file that includes itself has a guard, which makes the second copy empty.
                if target not in open_files:
                    paste(target, (*open_files, target))
                lines.append(line_directive(number + 1, file))

    versions: list[str] = []
    paste(path, (path,))
    if not versions:
        raise ShaderError(f"{path}:1: GLSL starts with a line such as `#version 450`")
    preamble = [*versions, "#extension GL_GOOGLE_cpp_style_line_directive : require"]
    return "\n".join([*preamble, *(f"#define {name} {value}" for name, value in defines.items()), *lines, ""])
