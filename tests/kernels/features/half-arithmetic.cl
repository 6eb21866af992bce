// Every value here is exact in a half.
//! needs cl_khr_fp16
//! global 20
//! arg in: float[20] = i - 8
//! arg out: float[20]
//! expect out = max(in[i] * 0.5 + 1, 0) + 2 * abs(in[i]) + (in[i] < 0)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void test(global const float *in, global float *out)
{
    half x = in[get_global_id(0)];
    half2 pair = fabs((half2)(x, -x));
    out[get_global_id(0)] = fmax(x * 0.5h + 1, 0.0h) + pair.x + pair.y + signbit(x);
}
