"""Compiles every shader of the suite and the harness to the .spv beside it. Needs the `shaders` extra."""

from pathlib import Path

from pytest_mangekyo.shader.compiler import Compiler

ROOT = Path(__file__).parents[1]


def sources() -> list[Path]:
    """Includes end in .slangh, .hlsli or .glsl, and are not baked by themselves."""
    files = (path for folder in ("shaders", "pytest_mangekyo") for path in (ROOT / folder).rglob("*"))
    return sorted(path for path in files if path.suffix in (".slang", ".hlsl", ".comp"))


def main() -> None:
    compiler = Compiler()
    for source in sources():
        baked, code = source.with_suffix(".spv"), compiler.spirv(source)
        if not baked.exists() or baked.read_bytes() != code:
            baked.write_bytes(code)
            print(f"baked {baked.relative_to(ROOT)}")
    compiler.close()


if __name__ == "__main__":
    main()
