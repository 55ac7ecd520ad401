#version 450
#extension GL_EXT_control_flow_attributes : require

// For a device without matrix units: synthpeak's four points, turned round a circle.

layout(local_size_x = 128) in;
layout(binding = 0) buffer Checksum { uint checksum[]; };
layout(push_constant) uniform Work { uint iterations; float turn; float counterTurn; };

const uint SEEDS = 251, UNROLLED = 16;

uint stirred(uint hash, float value)
{
    hash = (hash ^ floatBitsToUint(value)) * 0x9E3779B1u;
    return hash ^ (hash >> 15);
}

// `iterations` is a multiple of UNROLLED.
void arithmetic()
{
    float seed = float(gl_GlobalInvocationID.x % SEEDS);
    vec4 x = 500 + seed + 17 * vec4(0, 1, 2, 3), y = 900 - seed - 13 * vec4(0, 1, 2, 3);
    for (uint done = 0; done < iterations; done += UNROLLED)
        [[unroll]] for (uint step = 0; step < UNROLLED; step++)
        {
            x = fma(y, vec4(turn), x);
            y = fma(x, vec4(counterTurn), y);
        }
    uint hash = 0;
    [[unroll]] for (int point = 0; point < 4; point++)
        hash = stirred(stirred(hash, x[point]), y[point]);
    checksum[gl_GlobalInvocationID.x] += hash;
}

#include "churn.glsl"
