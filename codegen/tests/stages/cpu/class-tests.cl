// The positive normal floats are one range of bits.
// RUN: --show class-tests
// CHECK: sub i32 {{.*}}, 8388608
// CHECK-NEXT: icmp ult i32 {{.*}}, 2130706432
kernel void k(global int *out, global const float *in)
{
    float x = in[get_global_id(0)];
    out[get_global_id(0)] = x >= FLT_MIN & x < INFINITY;
}
