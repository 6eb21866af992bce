// A loop is unrolled further than LLVM would, which takes this array out of scratch memory.
// RUN: --show unroll
// CHECK-NOT: {{alloca|phi}}
kernel void k(global float *p)
{
    float a[24];
    for (int j = 0; j < 24; j++)
        a[j] = p[j] * p[j + 64];
    for (int j = 0; j < 24; j++)
        p[j] = a[23 - j] * a[j];
}
