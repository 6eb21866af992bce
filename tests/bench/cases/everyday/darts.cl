// Counts random points inside a circle, from a 64-bit congruential generator with a permuted output.
uint next(ulong *state)
{
    ulong old = *state;
    *state = old * 6364136223846793005UL + 1442695040888963407UL;
    return rotate((uint)(((old >> 18) ^ old) >> 27), (uint)(old >> 59));
}

__kernel void darts(__global uint *hits, int throws)
{
    ulong state = get_global_id(0);
    uint count = 0;
    for (int i = 0; i < throws; i++) {
        uint x = next(&state) >> 17, y = next(&state) >> 17;
        count += x * x + y * y < 1u << 30;
    }
    hits[get_global_id(0)] = count;
}
