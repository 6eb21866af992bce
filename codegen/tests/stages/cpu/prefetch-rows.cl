// Scalar code hints at a sparse row's data before it walks the row.
// RUN: --show prefetch-rows -- -cruller-lanes=1
// CHECK: call void @llvm.prefetch
kernel void k(global float *sums, global const int *starts, global const float *values)
{
    size_t row = get_global_id(0);
    float sum = 0;
    for (int j = starts[row]; j < starts[row + 1]; j++)
        sum += values[j];
    sums[row] = sum;
}
