// C = beta * C + A * B as textbooks write it: the row is dimension 0, and the sum is kept in memory.
__kernel void gemm_in_place(__global float *c, __global const float *a, __global const float *b, float beta, int n)
{
    int row = get_global_id(0), column = get_global_id(1);
    c[row * n + column] *= beta;
    for (int k = 0; k < n; k++)
        c[row * n + column] += a[row * n + k] * b[k * n + column];
}
