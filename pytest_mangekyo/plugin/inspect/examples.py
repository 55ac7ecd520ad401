"""Python source for a value of each of a shader's arguments. Every name from the shader goes in as a literal."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ...job.formats import storage_format
from ...job.textures import AXES
from ...shader.blocks import Block
from ...shader.layout import OPEN, Field, contents, inside

#: The side of every image.
SIDE = 64
#: Addresses that lie deeper than this are null, since a type may point to itself.
_DEEPEST_ADDRESS = 2


def quoted(text: str) -> str:
    return json.dumps(text) if text.isascii() else ascii(text)


def examples(blocks: Sequence[Block], reserved: Collection[str]) -> dict[str, str]:
    """By keyword, for all that the shader cannot do without. The source may use `np`, `gpu` and `n`."""
    # Views of one resource under one name take one keyword.
    distinct = {(block.kind, block.slot, block.names[0]): block for block in reversed(blocks)}
    claims = Counter(name for block in distinct.values() for name in {*block.names, *block.member_keywords})
    free = {name for name, count in claims.items() if count == 1 and name not in reserved}
    found: dict[str, str] = {}
    for block in blocks:
        is_constant = block.kind in ("uniform", "push")
        read = {one.path[0] for one in block.fields if one.is_read or not is_constant}
        fields = [one for one in block.contents if not is_constant or one.path[0] in read]
        if not block.is_used or block.kind == "sampler" or not (fields or block.image):
            continue
        if block.member_keywords and read <= free:
            found |= {name: _value(inside(fields, name), is_constant) for name in block.members if name in read}
            continue
        value = _image(block) if block.image else _value(fields, is_constant)
        value = "np.zeros(4 * n, np.uint32)" if block.is_untyped else value
        if block.count is not None:
            value = f"[{value}] * {2 if block.count == OPEN else block.count}"
        found.setdefault(next((name for name in block.names if name in free), block.names[-1]), value)
    return found


def _value(fields: Sequence[Field], is_constant: bool, depth: int = 0) -> str:
    if not fields[0].path:
        return _leaf(fields[0], is_constant, depth)
    if all(one.is_open and len(one.path) == 1 and not one.target for one in fields):
        members = (
            f"({', '.join([quoted(one.name), _type(one.dtype), *[_shape(one.shape[1:])] * (len(one.shape) > 1)])})"
            for one in fields
        )
        return f"np.zeros(n, [{', '.join(members)}])"
    names = dict.fromkeys(one.path[0] for one in fields)
    return (
        "{" + ", ".join(f"{quoted(name)}: {_value(inside(fields, name), is_constant, depth)}" for name in names) + "}"
    )


def _leaf(field: Field, is_constant: bool, depth: int) -> str:
    if field.target:
        is_followed = depth < _DEEPEST_ADDRESS
        value = _value(contents(field.target()), False, depth + 1) if is_followed else "None"
        for length in reversed(field.shape):
            value = f"[{value}] * {_shape([length])}"
        return value
    if field.through and field.type_text in ("uint64", "uint32[2]"):
        return "gpu.buffer(64 * n, np.uint32)"
    if not is_constant:
        return f"np.zeros({_shape(field.shape)}, {_type(field.dtype)})"
    # Ones, since a constant is often a count, a step or a divisor.
    one = "1.0" if field.dtype.kind == "f" else "1"
    if len(field.shape) == 2 and field.dtype.kind == "f" and field.shape[0] == field.shape[1]:
        return f"np.eye({field.shape[0]})"
    if len(field.shape) > 1 or max(field.shape, default=0) > 4:
        return f"np.ones({_shape(field.shape)}, {_type(field.dtype)})"
    return f"[{', '.join([one] * field.shape[0])}]" if field.shape else one


def _image(block: Block) -> str:
    assert block.image
    image = block.image
    axes = AXES["2d" if image.shape == "attachment" else image.shape][image.is_layered]
    lengths = [{"6": 6, "layers": 2, "cubes": 2, "depth": 8}.get(axis, SIDE) for axis in axes]
    dtype, channels = np.dtype(f"{image.dtype.kind}4"), 1 if block.has_atomics or block.compares else 4
    if block.format_is_stated and (texel := storage_format(image.format)):
        dtype, channels = texel.dtype, texel.numbers
    elif block.channels_written < 3:
        channels = min(channels, block.channels_written)
    elif not image.is_storage and channels > 1 and dtype.kind == "f":
        # Every device can filter these.
        dtype = np.dtype(np.uint8)
    shape = _shape(lengths + [channels] * (channels > 1))
    if image.is_multisampled:
        return f"gpu.texture({shape}, {_type(dtype)}, samples=4)"
    return f"np.zeros({shape}, {_type(dtype)})"


def _shape(lengths: Sequence[int]) -> str:
    listed = ", ".join("n" if length == OPEN else str(length) for length in lengths)
    return listed if len(lengths) == 1 else f"({listed})"


def _type(dtype: np.dtype[Any]) -> str:
    return f"np.{dtype.name}"
