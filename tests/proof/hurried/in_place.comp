#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint way = 0;
layout(binding = 0) buffer Y { float y[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    float v = y[i];
    if (way == 0) v += 1;
    if (way == 1) v = v * v - v + 4;
    if (way == 2) v *= 1e30;
    // Its own output leaves it nothing to do.
    if (way == 3) while (v > 1) v -= 1;
    if (way == 4 && i < 7) v = min(v, 100);
    if (way == 5) v = min(v, 100);
    y[i] = v;
}
