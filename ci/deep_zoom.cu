// The loop of shaders/zoom/perturbation.slang in one launch, as a yardstick for peers.py.
extern "C" __global__ void deep_zoom(const double2* __restrict__ orbit, unsigned* counts, unsigned* rebased,
                                     double pixel, unsigned side, unsigned orbit_length, unsigned max_iterations)
{
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= side || y >= side)
        return;
    double ex = (x - side / 2.0) * pixel, ey = (y - side / 2.0) * pixel, dx = 0, dy = 0;
    unsigned cursor = 0, count = 0;
    bool was_rebased = false;
    for (; count < max_iterations; count++)
    {
        double2 reference = orbit[cursor];
        double zx = reference.x + dx, zy = reference.y + dy, size = zx * zx + zy * zy;
        if (size >= 262144.0)
            break;
        double sx = 2 * reference.x + dx, sy = 2 * reference.y + dy;
        cursor++;
        bool is_nearer_zero = size < dx * dx + dy * dy;
        was_rebased |= is_nearer_zero;
        if (is_nearer_zero || cursor >= orbit_length)
        {
            dx = sx = zx;
            dy = sy = zy;
            cursor = 1;
        }
        double next = fma(sx, dx, fma(-sy, dy, ex));
        dy = fma(sx, dy, fma(sy, dx, ey));
        dx = next;
    }
    counts[y * side + x] = count;
    rebased[y * side + x] = was_rebased;
}
