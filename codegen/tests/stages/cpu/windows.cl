// All lanes leave a loop over their own windows together, so it needs no masks.
// RUN: --show tidy -- -cruller-lanes=8
// CHECK-NOT: llvm.masked.load
// CHECK: store <8 x float>
kernel void k(global float *out, global const float *in, int radius)
{
    int i = get_global_id(0);
    float sum = 0;
    for (int x = i - radius; x <= i + radius; x++)
        sum += in[x];
    out[i] = sum;
}
