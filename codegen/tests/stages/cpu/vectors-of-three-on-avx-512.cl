// Vectors of three beside whole ones build for AVX-512.
// RUN: --target sapphirerapids --show plan -- -cruller-lanes=16
// CHECK: with 16 lanes
kernel void k(global double *in, global half *out, global float16 *whole)
{
    size_t i = get_global_id(0);
    vstore_half3(vload3(i, in), i, out);
    whole[i] += whole[i + 1] * whole[i + 2] + whole[i + 3];
}
