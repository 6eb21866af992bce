// The native functions have no bound in the specification; programs expect about what a GPU gives.
//! global 50
//! arg in: float[50] = 0.1 + i * 0.05
//! arg out: float[400]
//! expect out within 0.001 = exp(in[i / 8]), log(in[i / 8]), sin(in[i / 8]), cos(in[i / 8]), 1 / sqrt(in[i / 8]),
//!     pow(in[i / 8], 1.5), 3 / in[i / 8], pow(10, -in[i / 8])
kernel void test(global float *in, global float8 *out) {
    float x = in[get_global_id(0)];
    out[get_global_id(0)] = (float8)(native_exp(x), native_log(x), native_sin(x), native_cos(x), native_rsqrt(x),
                                     native_powr(x, 1.5f), native_divide(3.0f, x), native_exp10(-x));
}
