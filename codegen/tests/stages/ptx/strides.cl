// The aligned version knows that a row's length is a multiple of four, and so where each row starts.
// RUN:
// CHECK: .entry k$kernel$aligned(
// CHECK: ld.global.v{{[24]}}
// CHECK: .entry k$kernel(
kernel void k(global float *sums, global const float *rows, int length)
{
    int row = get_global_id(0);
    float sum = 0;
    for (int i = 0; i < length; i++)
        sum += rows[row * length + i];
    sums[row] = sum;
}
