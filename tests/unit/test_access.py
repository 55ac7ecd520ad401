"""What a shader does to each resource."""

import pytest

from pytest_mangekyo.shader.access import Access
from pytest_mangekyo.shader.reflect import reflect
from pytest_mangekyo.shader.spirv import Module

DECLARATIONS = """
#extension GL_KHR_memory_scope_semantics : require
layout(binding = 0) buffer A { uint a[]; } it;
layout(binding = 1) buffer B { uint b[]; };
layout(binding = 2, r32ui) uniform uimage2D picture;
layout(binding = 3) uniform usampler2D photo;
uint fetched(usampler2D from) { return texelFetch(from, ivec2(0), 0).x; }
"""


@pytest.mark.parametrize(
    ("body", "name", "expected"),
    [
        ("b[i] = it.a[i];", "it", Access.READ),
        ("it.a[i] = b[i];", "it", Access.WRITE),
        ("it.a[i] += 1;", "it", Access.BOTH),
        ("b[i] = it.a.length();", "it", Access.NONE),
        ("atomicAdd(it.a[0], 1);", "it", Access.BOTH),
        ("b[i] = atomicLoad(it.a[0], gl_ScopeDevice, 0, 0);", "it", Access.READ),
        ("b[i] = imageLoad(picture, ivec2(i)).x;", "picture", Access.READ),
        ("imageStore(picture, ivec2(i), uvec4(1));", "picture", Access.WRITE),
        ("imageAtomicAdd(picture, ivec2(i), 1);", "picture", Access.BOTH),
        ("b[i] = imageSize(picture).x;", "picture", Access.NONE),
        ("b[i] = fetched(photo);", "photo", Access.READ),
        ("b[i] = uint(mix(1.0, 2.0, float(it.a[i])));", "it", Access.READ),
    ],
)
def test_access(compiler, glsl, body, name, expected):
    blocks = reflect(Module(compiler.spirv(glsl(DECLARATIONS, body))), None, {}).blocks
    assert [block.access for block in blocks if name in block.names] == [expected]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("to.v[i] = from.v[i];", (Access.READ, Access.WRITE)),
        ("Words at = to; at.v[i] += first(from);", (Access.READ, Access.BOTH)),
        ("Words at = i > 1 ? to : from; at.v[i] = 1;", (Access.WRITE, Access.WRITE)),
        ("Words(uint64_t(to) + 4 * i).v[0] = 1;", (Access.NONE, Access.WRITE)),
        ("atomicAdd(to.v[0], from.v[i]);", (Access.READ, Access.BOTH)),
    ],
)
def test_access_through_addresses(compiler, glsl, body, expected):
    declarations = """#extension GL_EXT_buffer_reference : require
        #extension GL_ARB_gpu_shader_int64 : require
        layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint v[]; };
        layout(push_constant) uniform P { Words from, to; };
        uint first(Words words) { return words.v[0]; }"""
    (block,) = reflect(Module(compiler.spirv(glsl(declarations, body))), None, {}).blocks
    assert tuple(field.through for field in block.fields) == expected
