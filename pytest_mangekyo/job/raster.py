"""The fixed state of a draw, from the words that a test gives for it."""

import operator
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from .plan import BLEND_OPERATIONS, COMPARISONS, FACTORS, STENCIL_ACTIONS, Blend, DepthTest, Raster, Stencil
from .sampling import chosen

_BLENDS = {
    "alpha": Blend(("src_alpha", "one_minus_src_alpha", "add"), ("one", "one_minus_src_alpha", "add")),
    "add": Blend(("one", "one", "add"), ("one", "one", "add")),
}


def _known_keys(what: str, given: Any, keys: Collection[str]) -> None:
    if not isinstance(given, Mapping):
        raise TypeError(f"{what} takes a dict, not {given!r}")
    if strangers := [key for key in given if key not in keys]:
        raise ValueError(f"{what} has no key {strangers[0]!r}; it takes {', '.join(keys)}")


def numbers(what: str, given: Any, *lengths: int) -> tuple[float, ...]:
    array = np.atleast_1d(given)
    if array.ndim > 1 or len(array) not in lengths or array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        raise ValueError(f"{what}, not {given!r}")
    return tuple(map(float, array))


def blend_of(given: Any) -> Blend | None:
    if not isinstance(given, Mapping):
        if given not in (None, *_BLENDS):
            raise ValueError(f"blend= is None or one of {', '.join(_BLENDS)}, or a dict of factors, not {given!r}")
        return _BLENDS.get(given or "")
    _known_keys("blend=", given, ("src", "dst", "op", "src_alpha", "dst_alpha", "op_alpha", "constant"))

    def equation(suffix: str, *defaults: str) -> tuple[str, str, str]:
        keys = zip(("src", "dst", "op"), defaults, (FACTORS, FACTORS, BLEND_OPERATIONS), strict=True)
        new, old, how = (
            chosen(f"blend's {key}{suffix}", given.get(key + suffix, usual), words) for key, usual, words in keys
        )
        return new, old, how

    colour = equation("", "one", "zero", "add")
    constant = numbers("blend's constant takes red, green, blue and alpha", given.get("constant", (0, 0, 0, 0)), 4)
    return Blend(colour, equation("_alpha", *colour), constant)


def depth_test_of(given: Mapping[str, Any]) -> DepthTest:
    _known_keys("depth=", given, ("texture", "compare", "write", "bias", "clear", "stencil"))
    compare = given.get("compare", "less")
    bias = numbers("depth's bias takes a constant, or a constant and a slope", given.get("bias", 0), 1, 2)
    stencils = None
    if (front := given.get("stencil")) is not None:
        _known_keys("depth's stencil", front, (*_STENCIL, "back", "clear"))
        _known_keys("the stencil's back", front.get("back", {}), _STENCIL)
        stencils = (_stencil({**_STENCIL, **front}), _stencil({**_STENCIL, **front, **front.get("back", {})}))
    comparison = None if compare is None else chosen("depth's compare", compare, COMPARISONS)
    return DepthTest(comparison, bool(given.get("write", True) and comparison), (bias[0], (*bias, 0.0)[1]), stencils)


_STENCIL = {
    "compare": "always",
    "reference": 0,
    "read_mask": 255,
    "write_mask": 255,
    **dict.fromkeys(("on_fail", "on_depth_fail", "on_pass"), "keep"),
}


def stencil_value(what: str, given: Any) -> int:
    if not isinstance(given, int | np.integer) or not 0 <= given <= 255:
        raise ValueError(f"the stencil's {what} is a whole number from 0 to 255, not {given!r}")
    return int(given)


def _stencil(given: Mapping[str, Any]) -> Stencil:
    fail, hidden, passed = (
        chosen(f"the stencil's {key}", given[key], STENCIL_ACTIONS) for key in ("on_fail", "on_depth_fail", "on_pass")
    )
    reference, reading, writing = (stencil_value(key, given[key]) for key in ("reference", "read_mask", "write_mask"))
    compare = chosen("the stencil's compare", given["compare"], COMPARISONS)
    return Stencil(compare, reference, (fail, hidden, passed), reading, writing)


def changed_raster(
    raster: Raster, cull: str | None, front: str | None, viewport: Sequence[float] | None, scissor: Sequence[int] | None
) -> Raster:
    """None leaves a setting as it is."""
    if cull is not None:
        raster = raster._replace(cull=chosen("cull=", cull, ("none", "front", "back")))
    if front is not None:
        raster = raster._replace(front=chosen("front=", front, ("ccw", "cw")))
    if viewport is not None:
        form = "viewport= takes left, top, width and height, and may add the nearest and farthest depth, from 0 to 1"
        box = (*numbers(form, viewport, 4, 6), 0.0, 1.0)[:6]
        if box[2] <= 0 or box[3] == 0 or not 0 <= min(box[4:]) <= max(box[4:]) <= 1:
            raise ValueError(f"{form}, not {viewport!r}")
        raster = raster._replace(viewport=box)
    if scissor is not None:
        form = "scissor= takes left, top, width and height, in whole pixels from 0 up"
        if any(number < 0 or number % 1 for number in numbers(form, scissor, 4)):
            raise ValueError(f"{form}, not {scissor!r}")
        raster = raster._replace(scissor=tuple(operator.index(int(number)) for number in scissor))
    return raster
