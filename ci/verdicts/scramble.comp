#version 450
layout(local_size_x = 256) in;
layout(binding = 0) writeonly buffer Hashes { uint hashes[]; };
layout(push_constant) uniform Scalars { uint turns; };

void main() {
    uint x = gl_GlobalInvocationID.x % 251u;
    for (uint turn = 0u; turn < turns; turn++) {
        x = x * 1664525u + 1013904223u;
        x ^= x >> 15;
    }
    hashes[gl_GlobalInvocationID.x] = x;
}
