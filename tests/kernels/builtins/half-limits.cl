// fmin, fmax and clamp of half ignore a NaN.
//! needs cl_khr_fp16
//! global 40
//! arg in: float[40] = i - 20
//! arg out: float[160]
//! expect out = min(max(i / 4 - 20, -3), 5), min(i / 4 - 20, 2), i / 4 - 20, i / 4 - 20
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void test(global float *in, global float4 *out) {
    half x = in[get_global_id(0)], missing = sqrt(in[0]);
    out[get_global_id(0)] = (float4)(clamp(x, -3.0h, 5.0h), fmin(x, 2.0h), fmax(missing, x), fmin(x, missing));
}
