// The least that a dispatch can do and still leave proof. Without an atomic, dispatches that overlap lose counts.

RWStructuredBuffer<uint> count;

[shader("compute")]
[numthreads(1, 1, 1)]
void main()
{
    count[0] += 1;
}
