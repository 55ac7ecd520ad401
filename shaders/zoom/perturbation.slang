// Escape counts at any depth: each pixel iterates only its float64 difference from one precise orbit.
// A dispatch does a bounded number of steps and leaves its state for the next, because Debian's lavapipe
// silently ends a loop after 65,535 turns.

StructuredBuffer<double2> orbit;
RWStructuredBuffer<uint> counts;
RWStructuredBuffer<uint> rebased;
RWStructuredBuffer<double2> deltas;
RWStructuredBuffer<uint> cursors;

struct Frame
{
    double pixel;
    uint width;
    uint height;
    uint orbit_length;
    uint max_iterations;
    uint steps;
    uint is_first;
};
[[vk::push_constant]] Frame frame;

static const uint FINISHED = 0xFFFFFFFFu;
static const double BAILOUT = 262144.0l;

[shader("compute")]
[numthreads(8, 8, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (id.x >= frame.width || id.y >= frame.height)
        return;
    uint index = id.y * frame.width + id.x;
    uint cursor = 0;
    uint count = 0;
    double2 delta = double2(0);
    bool wasRebased = false;
    if (frame.is_first == 0)
    {
        cursor = cursors[index];
        if (cursor == FINISHED)
            return;
        count = counts[index];
        delta = deltas[index];
        wasRebased = rebased[index] != 0;
    }

    double2 offset = (double2(id.xy) - double2(frame.width, frame.height) / 2) * frame.pixel;
    uint stop = min(count + frame.steps, frame.max_iterations);
    for (; count < stop; count++)
    {
        double2 reference = orbit[cursor];
        double2 z = reference + delta;
        double size = z.x * z.x + z.y * z.y;
        if (size >= BAILOUT)
            break;
        double2 sum = 2 * reference + delta;
        cursor++;
        // Nearer to zero than to the orbit, the difference has lost digits; the orbit's start is zero.
        bool isNearerZero = size < delta.x * delta.x + delta.y * delta.y;
        wasRebased |= isNearerZero;
        if (isNearerZero || cursor >= frame.orbit_length)
        {
            delta = z;
            sum = z;
            cursor = 1;
        }
        delta = double2(fma(sum.x, delta.x, fma(-sum.y, delta.y, offset.x)), fma(sum.x, delta.y, fma(sum.y, delta.x, offset.y)));
    }

    bool isFinished = count < stop || count == frame.max_iterations;
    counts[index] = count;
    rebased[index] = uint(wasRebased);
    cursors[index] = isFinished ? FINISHED : cursor;
    if (!isFinished)
        deltas[index] = delta;
}
