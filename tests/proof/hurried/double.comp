#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint limit = 4096;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
void main() { uint i = gl_GlobalInvocationID.x; if (i < limit) y[i] = 2 * x[i]; }
