// One leapfrog step of the wave equation in a cube, whose faces stay fixed.
__kernel void wave(__global float *older, __global const float *now, int n, float courant)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x == 0 || y == 0 || z == 0 || x >= n - 1 || y >= n - 1 || z >= n - 1)
        return;
    int i = (z * n + y) * n + x;
    float around = now[i - 1] + now[i + 1] + now[i - n] + now[i + n] + now[i - n * n] + now[i + n * n];
    older[i] = 2.0f * now[i] - older[i] + courant * (around - 6.0f * now[i]);
}
