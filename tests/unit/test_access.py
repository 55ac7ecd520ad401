"""What a shader does to each resource, also to kinds that a job cannot bind yet."""

import pytest

from pytest_mangekyo.shader.access import Access, accesses
from pytest_mangekyo.shader.spirv import Module

DECLARATIONS = """
#extension GL_KHR_memory_scope_semantics : require
layout(binding = 0) buffer A { uint a[]; } it;
layout(binding = 1) buffer B { uint b[]; };
layout(binding = 2, r32ui) uniform uimage2D picture;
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
    ],
)
def test_access(compiler, glsl, body, name, expected):
    module = Module(compiler.spirv(glsl(DECLARATIONS, body)))
    (variable,) = (number for number, given in module.names.items() if given == name)
    assert accesses(module)[variable] == expected
