"""One capability of SPIR-V may stand for several features, of which a card has only some."""

import pytest

from pytest_mangekyo.shader.features import exact_features
from pytest_mangekyo.shader.spirv import Module

DECLARED = """#extension GL_EXT_shader_atomic_float : require
    #extension GL_EXT_shader_atomic_float2 : require
    #extension GL_EXT_shader_atomic_int64 : require
    #extension GL_ARB_gpu_shader_int64 : require
    #extension GL_EXT_shader_realtime_clock : require
    #extension GL_ARB_shader_clock : require
    #extension GL_EXT_spirv_intrinsics : require
    layout(binding = 0) buffer F { float f[]; };
    layout(binding = 1) buffer N { uint64_t n[]; };
    layout(binding = 2, r32f) uniform image2D picture;
    shared float near_f; shared uint64_t near_n; shared uint count;
"""
KEEPS_DENORMALS = 'spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4464], 4459, 32);'


@pytest.mark.parametrize(
    ("declared", "body", "needed"),
    [
        ("", "atomicAdd(count, 1);", ()),
        (
            "",
            "atomicAdd(near_f, 1); atomicMax(f[0], 1);",
            ("shaderSharedFloat32AtomicAdd", "shaderBufferFloat32AtomicMinMax"),
        ),
        ("", "imageAtomicAdd(picture, ivec2(0), 1.0);", ("shaderImageFloat32AtomicAdd",)),
        ("", "atomicOr(n[0], 1ul); atomicAdd(near_n, 1ul);", ("shaderBufferInt64Atomics", "shaderSharedInt64Atomics")),
        ("", "n[0] = clockRealtimeEXT() + clockARB();", ("shaderDeviceClock", "shaderSubgroupClock")),
        (KEEPS_DENORMALS, "f[0] *= 2;", ("shaderDenormPreserveFloat32",)),
    ],
)
def test_what_is_needed(compiler, glsl, declared, body, needed):
    assert exact_features(Module(compiler.spirv(glsl(DECLARED + declared, body)))) == needed


@pytest.mark.of_api("vulkan")
def test_adding_floats_in_shared_memory_is_not_enough_for_a_buffer(variant, glsl):
    gpu = variant(info=dict(features=frozenset({"shaderSharedFloat32AtomicAdd", "shaderInt64"})))
    with pytest.raises(pytest.skip.Exception, match=r"needs: shaderBufferFloat32AtomicAdd$"):
        gpu.job(glsl(DECLARED, "atomicAdd(f[0], 1);"), threads=1, f=[0])
