// One elimination step of an LU factorisation: updates the block below and to the right of the pivot.
__kernel void lu_update(__global float *a, int n, int k)
{
    int column = get_global_id(0) + k + 1, row = get_global_id(1) + k + 1;
    if (row < n && column < n)
        a[row * n + column] -= a[row * n + k] / a[k * n + k] * a[k * n + column];
}
