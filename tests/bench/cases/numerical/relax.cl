// One short step of an iteration: each value becomes the mean of its neighbours.
__kernel void relax(__global float *next, __global const float *values, int n)
{
    int i = get_global_id(0);
    next[i] = 0.5f * (values[max(i - 1, 0)] + values[min(i + 1, n - 1)]);
}
