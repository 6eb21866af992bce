// The softmax of each row, by one group with two trees in local memory.
#define GROUP 128

__kernel void softmax(__global float *out, __global const float *in, int columns)
{
    __local float partial[GROUP];
    int lid = get_local_id(0), start = get_group_id(0) * columns;
    float most = -INFINITY, sum = 0.0f;
    for (int i = lid; i < columns; i += GROUP)
        most = fmax(most, in[start + i]);
    partial[lid] = most;
    for (int reach = GROUP / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < reach)
            partial[lid] = fmax(partial[lid], partial[lid + reach]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    most = partial[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = lid; i < columns; i += GROUP)
        sum += exp(in[start + i] - most);
    partial[lid] = sum;
    for (int reach = GROUP / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < reach)
            partial[lid] += partial[lid + reach];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = lid; i < columns; i += GROUP)
        out[start + i] = exp(in[start + i] - most) / partial[0];
}
