// Where work-items run one at a time, their own loops get vectors.
// RUN: -- -cruller-lanes=1
// CHECK: vpaddd ymm
kernel void k(global int *sums, global const int *rows, int n)
{
    int sum = 0;
    for (int j = 0; j < n; j++)
        sum += rows[get_global_id(0) * n + j];
    sums[get_global_id(0)] = sum;
}
