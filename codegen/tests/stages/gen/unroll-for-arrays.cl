// A loop that is too long to unroll for its own sake is unrolled to keep a small array in registers.
// RUN: --show unroll
// CHECK-NOT: alloca
kernel void k(global float *p, int n)
{
    float a[32];
    for (int j = 0; j < 32; j++)
        a[j] = exp(p[j * n]);
    for (int j = 0; j < 32; j++)
        p[j] = a[31 - j] * exp(a[j]);
}
