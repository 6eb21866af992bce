// The second product is exact only if it is fused. Either sum is right, but all work-items must get the same one,
// whether a full slice, a masked one or scalar code runs them.
//! global 1001
//! arg out: int[1001]
//! arg rows: float[2002] = i < 1001 ? -1 : 1 + 1.0 / 4096
//! arg weights: float[2] = 1 + 1.0 / 2048, 1 + 1.0 / 4096
//! arg count: int = 2
//! expect out = 1
float column_sum(global const float *rows, global const float *weights, int count, int column)
{
    float sum = 0;
    for (int row = 0; row < count; row++)
        sum += rows[row * get_global_size(0) + column] * weights[row];
    return sum;
}

kernel void test(global int *out, global const float *rows, global const float *weights, int count)
{
    int own = get_global_id(0);
    out[own] = column_sum(rows, weights, count, own) == column_sum(rows, weights, count, 0);
}
