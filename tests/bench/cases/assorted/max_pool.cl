// The greatest value in each window of a plane, for windows that step by two and may reach past its edge.
__kernel void max_pool(__global float *out, __global const float *in, int side, int window)
{
    int x = get_global_id(0), y = get_global_id(1), plane = get_global_id(2), half_side = side / 2;
    float best = -INFINITY;
    for (int row = 2 * y; row < min(2 * y + window, side); row++)
        for (int column = 2 * x; column < min(2 * x + window, side); column++)
            best = fmax(best, in[(plane * side + row) * side + column]);
    out[(plane * half_side + y) * half_side + x] = best;
}
