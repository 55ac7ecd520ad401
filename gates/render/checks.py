"""Draws the full-screen scenes, holds pictures to their mirrors, and leaves them to be looked at."""

from pathlib import Path

import numpy as np
from PIL import Image

from pytest_mangekyo import Buffer, Gpu, GpuPair, Job, near

from .. import SHADERS

FOLDER = SHADERS / "render"
FORMAL, QUICK = dict(width=1280, height=720), dict(width=64, height=36)
SIDES = dict(width=range(16, 8193), height=range(16, 8193))
#: A quick picture is checked whole, and a larger one at about this many pixels.
MOST_CHECKED = 2400


def shader(name: str) -> Path:
    return FOLDER / f"{name}.spv"


def layers(gpu: Gpu, name: str, count: int, size: tuple[int, int], steps: int, **buffers: Buffer) -> Job:
    """`count` draws that add up in one image."""
    image = gpu.image(size)
    first, *others = (
        gpu.draw(
            shader(name),
            image=image,
            blend="add" if layer else None,
            clear=None if layer else (0, 0, 0, 0),
            extent=size,
            steps=steps,
            layer=layer,
            **buffers,  # type: ignore[arg-type]
        )
        for layer in range(count)
    )
    return first.then(*others)


def unpacked(words: np.ndarray) -> np.ndarray:
    """The RGBA bytes of a picture that a compute pass wrote, a word to a pixel."""
    return words.astype("<u4")[..., None].view(np.uint8)


def check_picture(actual: np.ndarray, expected: np.ndarray, levels: float | np.ndarray, outliers: float = 0) -> None:
    """Every pixel's alpha is exact, and all but `outliers` of the pixels are within `levels` in every colour."""
    assert len(np.unique(expected[..., :3])) > 30, "the mirror's picture is too plain to prove anything"
    assert actual[..., 3] == near(expected[..., 3], atol=0), "the alpha channel shows another number of steps or draws"
    # The first gives the telling pictures; the second counts a pixel as wrong for any one channel.
    assert actual[..., :3] == near(expected[..., :3], atol=levels, outliers=outliers)
    wrong = (abs(actual[..., :3].astype(int) - expected[..., :3]) > levels).any(axis=-1)
    assert wrong == near(False, atol=0, outliers=outliers)


def keep(folder: Path, workload: str, gpu: Gpu | GpuPair, image: np.ndarray) -> None:
    Image.fromarray(image[..., :3]).save(folder / f"{workload}-{gpu.info.id}.png", compress_level=3)
