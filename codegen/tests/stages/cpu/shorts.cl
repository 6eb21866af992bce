// A sum of bytes that fits in 16 bits is computed in those.
// RUN: --show shorts
// CHECK: udiv i16
kernel void k(global int *out, global const uchar *in)
{
    size_t i = get_global_id(0);
    out[i] = (in[i] + 5 * in[i + 1] + in[i + 2]) / 7;
}
