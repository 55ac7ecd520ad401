"""Which of the kernels for CUDA serves a shape on a card."""

from pathlib import Path

from pytest_mangekyo import Gpu

from .. import SHADERS

SHADER = {name: SHADERS / f"matrix/{name}.ptx" for name in ("mma_sm75", "mma_sm80", "mma_sm89", "wgmma_sm90a")}
#: Of a block.
THREADS = 128


def is_wgmma(gpu: Gpu, shape: str) -> bool:
    """Its team is a whole block, and its one tile fills the registers."""
    return gpu.info.api == "cuda" and shape.startswith("64x")


def shader_for(gpu: Gpu, operands: str, shape: str) -> Path:
    if is_wgmma(gpu, shape):
        return SHADER["wgmma_sm90a"]
    # Ampere brought bf16, and with it deeper tiles of every type.
    has_bf16 = any(listed.operands == "bfloat16" for listed in gpu.info.matrices)
    return SHADER["mma_sm89" if operands == "fp8" else "mma_sm80" if has_bf16 else "mma_sm75"]
