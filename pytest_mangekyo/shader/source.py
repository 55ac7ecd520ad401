"""Shader text as people save it."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path

from ..errors import ShaderError
from ..units import size_text

DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
LARGEST_FILE, _USUAL_FILE = 32 << 20, 1 << 16
COMMENT = re.compile(r'"[^"\n]*"|//(?:\\\n|[^\n])*|/\*.*?\*/', re.DOTALL)
_DIRECTIVE_OR_COMMENT = re.compile(rf"(?ms)^[ \t]*#(?:{COMMENT.pattern}|\\\n|[^\n])*|{COMMENT.pattern}")


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # To ask for the most at once would cost more than all the rest of a small job.
            content = file.read(_USUAL_FILE)
            if len(content) == _USUAL_FILE:
                content += file.read(LARGEST_FILE)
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
    return cleaned(text)


def cleaned(text: str) -> str:
    # Code pasted from a web page brings no-break spaces.
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).replace("\N{NO-BREAK SPACE}", " ")


def without_comments(text: str) -> str:
    """Every line keeps its number. A comment's line breaks go after its directive, which they would cut short."""

    def blanked(found: re.Match[str]) -> str:
        code = COMMENT.sub(lambda one: one[0] if one[0][0] == '"' else " ", found[0])
        return code + "\n" * (found[0].count("\n") - code.count("\n"))

    return _DIRECTIVE_OR_COMMENT.sub(blanked, text)


def without_directives(text: str) -> str:
    """Every other character keeps its place."""
    return DIRECTIVE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


def line_directive(number: int, file: Path) -> str:
    name = file.as_posix().replace('"', "'")
    return f'#line {number} "{name}"'


def definitions(macros: Iterable[tuple[str, str]]) -> list[str]:
    return [f"#define {name} {value}" for name, value in macros]
