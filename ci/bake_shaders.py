"""Compiles every shader of the suite and the harness to the .spv or .ptx beside it. Needs `dev`'s compilers.

With --check it writes nothing, and fails if any PTX is stale or does not assemble.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from pytest_mangekyo.shader.compiler import Compiler
from pytest_mangekyo.shader.cuda.ptx import module_of, with_version
from pytest_mangekyo.shader.cuda.twins import as_twin
from pytest_mangekyo.shader.recipe import Recipe

ROOT = Path(__file__).parents[1]
#: The shaders that also run on CUDA: the compute suite, the gates of `mangekyo check`, and the harness's own.
ON_CUDA = (
    *(f"shaders/compute/{name}.slang" for name in ("count", "stream", "nbody_*", "synthpeak_*32", "synthpeak_fp64")),
    *(f"shaders/memory/{name}.slang" for name in ("check", "copy", "memtest", "reread", "write")),
    "shaders/fractal/*.hlsl",
    "shaders/zoom/*.slang",
    "pytest_mangekyo/device/evict.slang",
)
#: The oldest that NVRTC 13 compiles for. A .cu file names its own.
OLDEST = "sm_75"


def sources() -> list[Path]:
    """Includes end in .slangh, .hlsli or .glsl, and are not baked by themselves."""
    files = (path for folder in ("shaders", "pytest_mangekyo") for path in (ROOT / folder).rglob("*"))
    return sorted(path for path in files if path.suffix in (".slang", ".hlsl", ".comp"))


def cuda_sources() -> list[Path]:
    return sorted(path for pattern in (*ON_CUDA, "shaders/*/*.cu") for path in ROOT.glob(pattern))


def ptx_of(compiler: Compiler, source: Path) -> bytes:
    if source.suffix == ".cu":
        return compiler.compiled(Recipe(source, architecture="sm_" + source.stem.rpartition("_sm")[2])).code
    spirv = source.with_suffix(".spv").read_bytes()
    return as_twin(compiler.compiled(Recipe(source, architecture=OLDEST)).code, spirv)


def assemble(baked: Path) -> None:
    """As a driver of CUDA 12.0 would, or of 12.5 where fp8 needs that, with the copy of each kernel for a piece."""
    ptxas = shutil.which("ptxas", path=Path(sysconfig.get_path("platlib"), "nvidia/cu13/bin")) or "ptxas"
    module = module_of(baked.read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        for kernel in map(module.kernel, module.entries):
            code = with_version(kernel.code + kernel.piece, 8, 4 if kernel.target == "sm_89" else 0)
            Path(folder, "in.ptx").write_text(code)
            done = subprocess.run([ptxas, "-O0", f"-arch={kernel.target}", "in.ptx"], cwd=folder, capture_output=True)
            if done.returncode:
                sys.exit(f"{baked}: {done.stderr.decode()}")


def bake(baked: Path, code: bytes, *, only_checks: bool) -> bool:
    """Whether it was current."""
    if is_current := baked.exists() and baked.read_bytes() == code:
        return is_current
    if not only_checks:
        baked.write_bytes(code)
    print(f"{'stale: run ci/bake_shaders.py for' if only_checks else 'baked'} {baked.relative_to(ROOT)}")
    return False


def bake_ptx(share: list[Path], *, only_checks: bool) -> int:
    """How many were stale. A compiler serves one thread."""
    compiler, stale = Compiler(), 0
    try:
        for source in share:
            code = ptx_of(compiler, source)
            stale += not bake(source.with_suffix(".ptx"), code, only_checks=only_checks)
            if source.with_suffix(".ptx").exists():
                assemble(source.with_suffix(".ptx"))
    finally:
        compiler.close()
    return stale


def main() -> int:
    compiler, only_checks, threads = Compiler(), "--check" in sys.argv, min(4, os.cpu_count() or 1)
    for source in [] if only_checks else sources():
        bake(source.with_suffix(".spv"), compiler.spirv(source), only_checks=False)
    compiler.close()
    with ThreadPoolExecutor(threads) as pool:
        shares = [cuda_sources()[first::threads] for first in range(threads)]
        stale = sum(pool.map(partial(bake_ptx, only_checks=only_checks), shares))
    return int(only_checks and stale > 0)


if __name__ == "__main__":
    sys.exit(main())
