// Four turns of a short loop run at once, so that their reads become one message.
// RUN: --show accesses
// CHECK: {{%[0-9]+ %[0-9]+ %[0-9]+ %[0-9]+ }}= Access{{.*}}is_write: false
kernel void k(global float *sums, global const float *rows, int n)
{
    int i = get_global_id(0);
    float sum = 0;
    for (int j = 0; j < n; j++)
        sum += rows[i * n + j];
    sums[i] = sum;
}
