"""The compilers that are programs on PATH."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..errors import ShaderError
from .counting.sources import with_paths_from
from .declared import with_parameters
from .hlsl import dxc_call, whole_text
from .recipe import Compiled, Recipe
from .repairs import for_slang
from .source import line_directive, read_text, without_comments

COMPILE_SECONDS = 300
_WAVE_SIZE = re.compile(r"\[\s*WaveSize\s*\(([^)]*)\)\s*\](?:\s*\[[^\]]*\])*\s*void\s+(\w+)")


def with_dxc(program: str, recipe: Recipe, stage: str, entry: str | None) -> Compiled:
    """Never from the cache, since DXC does not say which files it read."""
    arguments, made = dxc_call(recipe, stage, entry)
    text = f"{line_directive(1, recipe.path)}\n{whole_text(recipe, entry)}"
    return made._replace(code=compiled_text([program, *arguments], "-Fo", text))


def with_slangc(program: str, arguments: list[str], texts: Mapping[Path, str]) -> tuple[Compiled, list[Path]]:
    """Where slangpy has no wheel. The one text stands in for its file; slangc reads the includes itself."""
    ((path, text),) = texts.items()
    with tempfile.TemporaryDirectory() as folder:
        source, output, reflection, rule = (Path(folder, name) for name in (path.name, "1.out", "2.json", "3.d"))
        source.write_text(f"{line_directive(1, path)}\n{for_slang(text)}\n", encoding="utf-8")
        given = [str(source) if argument == str(path) else argument for argument in arguments]
        outputs = ["-o", str(output), "-reflection-json", str(reflection), "-depfile", str(rule)]
        code = _run([program, f"-I{path.parent}", *given, *outputs], source, output)
        described = json.loads(reflection.read_bytes(), strict=False)
        included = [file for file in _prerequisites(rule.read_text("utf-8")) if file.resolve() != source.resolve()]
    if "spirv" not in arguments:
        return Compiled(code), [path, *included]
    made = with_parameters(with_paths_from(code, path), described)
    sources = [text, *(read_text(file) for file in included if file.suffix != ".slang-module")]
    return made._replace(wave_sizes=tuple(_wave_sizes(sources))), [path, *included]


def _prerequisites(rule: str) -> list[Path]:
    """Of a rule for make. slangc also lists modules of its own, which are no files."""
    words = re.findall(r"(?:\\.|\S)+", rule)
    paths = (Path(re.sub(r"\\(.)", r"\1", word).replace("$$", "$")) for word in words if not word.endswith(":"))
    return [path.absolute() for path in paths if path.is_file()]


def _wave_sizes(sources: list[str]) -> Iterator[tuple[str, int]]:
    """slangc's reflection leaves them out."""
    for size, entry in _WAVE_SIZE.findall(without_comments("\n".join(sources))):
        if not size.strip().isdigit():
            raise ShaderError(f"with slangc on PATH, [WaveSize] takes a plain number, not {size}")
        yield entry, int(size)


def compiled_text(command: list[str], output_flag: str, text: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "source"), Path(folder, "shader.spv")
        source.write_text(text, encoding="utf-8")
        return _run([*command, output_flag, str(output), str(source)], source, output)


def _run(command: list[str], source: Path, output: Path) -> bytes:
    name = Path(command[0]).name
    try:
        done = subprocess.run(command, capture_output=True, timeout=COMPILE_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ShaderError(f"{name} did not finish: {error}") from None
    if done.returncode or not output.exists():
        diagnostics = (done.stdout + done.stderr).decode(errors="replace").removeprefix(str(source)).strip()
        raise ShaderError(diagnostics or f"{name} ended with status {done.returncode}, and said nothing")
    return output.read_bytes()
