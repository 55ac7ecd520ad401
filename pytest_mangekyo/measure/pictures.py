"""Pictures of a failed comparison of two images."""

import math
from pathlib import Path

import numpy as np
from PIL import Image

_LEAST_SIDE, _MOST_LAYERS = 8, 6
#: A larger array is more likely a table, and would take long to encode.
_MOST_PIXELS = 1 << 25
_NOT_A_NUMBER = (255, 0, 255)


def is_image(array: np.ndarray) -> bool:
    """Rows by columns, with an optional last axis of channels, and any number of axes of layers before them."""
    sides = _with_channels(array).shape[-3:-1]
    return len(sides) == 2 and min(sides) >= _LEAST_SIDE and math.prod(sides) <= _MOST_PIXELS


def _with_channels(array: np.ndarray) -> np.ndarray:
    return array if array.ndim > 2 and array.shape[-1] <= 4 else array[..., None]


def wrong_layers(wrong: np.ndarray) -> list[tuple[int, ...]]:
    """The first few. An image without layers has one, whose index is empty."""
    wrong = _with_channels(wrong)
    most = min(_MOST_LAYERS, _MOST_PIXELS // math.prod(wrong.shape[-3:-1]))
    return [tuple(index) for index in np.argwhere(wrong.any(axis=(-3, -2, -1)))[:most].tolist()]


def save_comparison(stem: Path, actual: np.ndarray, expected: np.ndarray, wrong: np.ndarray) -> list[Path]:
    """Writes the expected, the actual and the difference, in which wrong pixels are red on the dimmed expected.

    The layers that have wrong pixels stand side by side.
    """
    is_bytes, layers = actual.dtype == np.uint8, wrong_layers(wrong)
    actual, expected, wrong = (
        np.concatenate([_with_channels(array)[index] for index in layers], axis=1, dtype=float)
        for array in (actual, expected, wrong)
    )
    low, high = (0.0, 255.0) if is_bytes else _range(expected, actual)
    shown = {"expected": _colours(expected, low, high), "actual": _colours(actual, low, high)}

    with np.errstate(all="ignore"):
        error = np.abs(actual - expected).max(axis=2)
    largest = error[np.isfinite(error)].max(initial=0) or 1
    wrong = np.asarray(wrong.any(axis=2))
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
            # Depths crowd near 1, and would all look white.
            is_unit = 0 <= finite.min() < 0.5 < finite.max() <= 1
            return (0.0, 1.0) if is_unit else (float(finite.min()), float(finite.max()))
    return 0.0, 1.0


def _colours(values: np.ndarray, low: float, high: float) -> np.ndarray:
    with np.errstate(all="ignore"):
        levels = np.clip(np.nan_to_num((values - low) / (high - low)), 0, 1) * 255
    # Of other numbers than colours, the fourth says nothing about what shows through.
    has_alpha = values.shape[2] == 4 and (low, high) in ((0, 1), (0, 255)) and levels[..., 3].any()
    channels = {1: [0, 0, 0], 2: [0, 1, 1]}.get(values.shape[2], [0, 1, 2, 3][: 3 + bool(has_alpha)])
    pixels = np.rint(levels[..., channels]).astype(np.uint8)
    pixels[np.isnan(values).any(axis=2)] = (*_NOT_A_NUMBER, 255)[: pixels.shape[2]]
    return pixels
