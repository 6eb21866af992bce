// LLVM's full optimiser runs with NVPTX's costs, and unrolls a loop whose length is not known.
// RUN:
// CHECK-COUNT-2: fma.rn.f32
kernel void k(global float *p, int n)
{
    float x = p[get_global_id(0)];
    for (int j = 0; j < n; j++)
        x = fma(x, x, 1);
    p[get_global_id(0)] = x;
}
