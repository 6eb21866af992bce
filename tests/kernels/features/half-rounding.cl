// Halves are rounded after each operation, and once in fma. Above 2048 they are even, and ties go to a multiple of 4.
//! needs cl_khr_fp16
//! global 40
//! arg in: float[40] = 45 + i / 4
//! arg turns: int = 3
//! arg out: float[240]
//! expect out = 2 * rint((in[i / 6] * 47 + 1) / 2), in[i / 6] * 47 - 2048,
//!     2 * rint(in[i / 6] * 47 / 2) - 2048, i / 6 % 2 ? in[i / 6] + 3 : -in[i / 6], min(in[i / 6], 50) + (in[i / 6] > 48),
//!     in[i / 6] * pow(2, -24)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF
kernel void test(global const float *in, int turns, global float *out)
{
    int i = get_global_id(0);
    half x = in[i], sum = x;
    for (int k = 0; k < turns; k++)
        sum = fma((half)(turns - 2), (half)1, sum);
    half2 both = fma((half2)x, (half2)47, (half2)(1, -2048));
    out += 6 * i;
    out[0] = both.x;
    out[1] = both.y;
    out[2] = x * 47 - 2048;
    out[3] = i % 2 ? sum : -x;
    out[4] = fmin(fabs(-x), (half)50) + isgreater(x, (half)48);
    out[5] = x * 0x1p-12h * 0x1p-12h;
}
