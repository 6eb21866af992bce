// A grid-stride loop, then a tree in local memory.
__kernel void dot_product(__global float *sums, __global const float *a, __global const float *b, int n)
{
    __local float partial[128];
    int lid = get_local_id(0);
    float sum = 0.0f;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += a[i] * b[i];
    partial[lid] = sum;
    for (int reach = 64; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < reach)
            partial[lid] += partial[lid + reach];
    }
    if (lid == 0)
        sums[get_group_id(0)] = partial[0];
}
