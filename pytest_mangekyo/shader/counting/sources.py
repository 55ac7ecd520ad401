"""Makes a module's line information name each source file by its whole path."""

import functools
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from ...errors import ShaderError
from ..spirv import Instruction, Module, Op, text, words_of
from .lines import source_strings

#: Slang knows a file by its name in lower case, and a hash of what it holds.
_SLANG_NAME = re.compile(r"(.+):([0-9A-F]{1,16})")


def with_slang_paths(code: bytes, read: Mapping[Path, bytes]) -> bytes:
    """`read` are the files that Slang was given."""

    def path_of(name: str) -> Path | None:
        if not (known := _SLANG_NAME.fullmatch(name)):
            return None
        files = [one for one in read if one.name.lower() == known[1].lower()]
        if len(files) > 1:
            files = [one for one in files if _slang_hash(read[one]) == int(known[2], 16)]
        return next((one.resolve() for one in files), None)

    return _renamed(Module(code), path_of)


def with_paths_from(code: bytes, shader: Path) -> bytes:
    """For a module that was compiled elsewhere. Its sources are looked for from its own folder upwards."""

    def path_of(name: str) -> Path | None:
        parts = Path(name.replace("\\", "/")).parts
        # A path from another machine may end as one here does.
        endings = (Path(*parts[start:]) for start in range(len(parts)))
        tried = (folder / ending for ending in endings for folder in shader.parents)
        return next((one.resolve() for one in tried if os.path.isfile(one)), None)  # noqa: PTH113 (it never raises)

    try:
        return _renamed(Module(code), path_of)
    except (ShaderError, LookupError):
        # What is wrong with it is said where it is loaded.
        return code


def _slang_hash(content: bytes) -> int:
    """Slang's getStableHashCode64, which takes the bytes as C's char."""
    return functools.reduce(lambda total, byte: (65599 * total + byte) % (1 << 64), memoryview(content).cast("b"), 0)


def _renamed(module: Module, path_of: Callable[[str], Path | None]) -> bytes:
    sources = set(source_strings(module).values())
    paths = {words[0]: path_of(text(words[1:])) for words in module.every(Op.String) if words[0] in sources}
    instructions = []
    for op, words in module.instructions:
        if op == Op.String and (path := paths.get(words[0])):
            words = (words[0], *words_of(str(path)))
        instructions.append(Instruction(op, words))
    return module.encode(instructions, module.bound)
