"""WGSL that several test modules share."""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

SAXPY = """\
struct Scalars { a: f32 }
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(1) @binding(0) var<uniform> scalars: Scalars;
override width = 64u;

@compute @workgroup_size(width)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] += scalars.a * x[id.x]; }
}
"""


class Member(NamedTuple):
    attributes: str
    #: With {} for the scalar.
    type: str
    shape: tuple[int, ...]
    scalar: str

    @property
    def dtype(self):
        return np.dtype(f"{self.scalar[0]}{int(self.scalar[1:]) // 8}")


@st.composite
def members(draw):
    scalar, sizes = draw(st.sampled_from(["f32", "f16", "i32", "u32"])), st.integers(2, 4)
    shape = tuple(draw(st.lists(sizes, max_size=2 if scalar[0] == "f" else 1)))
    spelled = ["{}", "vec%d<{}>", "mat%dx%d<{}>"][len(shape)] % shape
    attributes = draw(st.sampled_from(["", "", "", "@align(32)", "@size(96)"]))
    for length in [] if "size" in attributes else draw(st.lists(st.integers(1, 3), max_size=2)):
        spelled, shape = f"array<{spelled}, {length}>", (length, *shape)
    return Member(attributes, spelled, shape, scalar)


def struct(name, given):
    listed = ", ".join(f"{one.attributes} m{at}: {one.type.format(one.scalar)}" for at, one in enumerate(given))
    return f"struct {name} {{ {listed} }}"
