// A matrix of 4-bit weights times a vector. Each 32 weights have a scale, and a group sums one row.
#define GROUP 64

__kernel void quantised_dot(__global float *out, __global const uchar *weights, __global const half *scales,
                            __global const float *vector, int blocks)
{
    __local float sums[GROUP];
    int row = get_group_id(0), lid = get_local_id(0);
    float sum = 0;
    for (int block = lid / 4; block < blocks; block += GROUP / 4) {
        int part = lid % 4, at = row * blocks + block;
        uchar4 pairs = vload4(4 * at + part, weights);
        float4 low = convert_float4(pairs & (uchar)15) - 8, high = convert_float4(pairs >> (uchar)4) - 8;
        float own = dot(low, vload4(8 * block + part, vector)) + dot(high, vload4(8 * block + 4 + part, vector));
        sum += vload_half(at, scales) * own;
    }
    sums[lid] = sum;
    for (int reach = GROUP / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < reach)
            sums[lid] += sums[lid + reach];
    }
    if (lid == 0)
        out[row] = sums[0];
}
