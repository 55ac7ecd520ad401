"""Pictures of a failed comparison of two images."""

from pathlib import Path

import numpy as np
from PIL import Image

_LEAST_SIDE = 8
#: A larger array is more likely a table, and would take long to encode.
_MOST_PIXELS = 1 << 25
_NOT_A_NUMBER = (255, 0, 255)


def is_image(array: np.ndarray) -> bool:
    """Rows by columns, with an optional last axis of grey, RGB or RGBA."""
    has_layout = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
    return has_layout and min(array.shape[:2]) >= _LEAST_SIDE and array.shape[0] * array.shape[1] <= _MOST_PIXELS


def save_comparison(stem: Path, actual: np.ndarray, expected: np.ndarray, wrong: np.ndarray) -> list[Path]:
    """Writes the expected, the actual and the difference, in which wrong pixels are red on the dimmed expected."""
    is_bytes = actual.dtype == np.uint8
    actual, expected = (np.atleast_3d(array).astype(float) for array in (actual, expected))
    low, high = (0.0, 255.0) if is_bytes else _range(expected, actual)
    shown = {"expected": _colours(expected, low, high), "actual": _colours(actual, low, high)}

    with np.errstate(all="ignore"):
        error = np.abs(actual - expected).max(axis=2)
    largest = error[np.isfinite(error)].max(initial=0) or 1
    wrong = np.asarray(np.atleast_3d(wrong).any(axis=2))
    difference = np.repeat(shown["expected"][..., :3].mean(axis=2, keepdims=True) / 3, 3, axis=2).astype(np.uint8)
    # From red for the least error to yellow for the largest.
    difference[wrong] = (255, 0, 0)
    difference[wrong, 1] = np.nan_to_num(error[wrong] / largest, nan=1, posinf=1) * 220

    paths = []
    for name, pixels in (shown | {"difference": difference}).items():
        paths.append(stem.with_name(f"{stem.name}-{name}.png"))
        Image.fromarray(pixels).save(paths[-1])
    return paths


def _range(expected: np.ndarray, actual: np.ndarray) -> tuple[float, float]:
    """One scale for both. It is the expected's, so that a wild value does not turn the pictures black."""
    for candidates in (expected, np.stack([expected, actual])):
        finite = candidates[np.isfinite(candidates)]
        if finite.size and finite.min() < finite.max():
            is_unit = finite.min() >= 0 and 0.5 < finite.max() <= 1
            return (0.0, 1.0) if is_unit else (float(finite.min()), float(finite.max()))
    return 0.0, 1.0


def _colours(values: np.ndarray, low: float, high: float) -> np.ndarray:
    with np.errstate(all="ignore"):
        levels = np.clip(np.nan_to_num((values - low) / (high - low)), 0, 1) * 255
    pixels = np.rint(np.repeat(levels, 3, axis=2) if values.shape[2] == 1 else levels).astype(np.uint8)
    pixels[np.isnan(values).any(axis=2)] = (*_NOT_A_NUMBER, 255)[: pixels.shape[2]]
    return pixels
