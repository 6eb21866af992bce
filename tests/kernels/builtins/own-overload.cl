// A program's own overload serves its calls, and not those that the library makes: tanh is built on expm1.
//! global 4
//! arg in: float[4] = i
//! arg out: float[8]
//! expect out within 0.0001 = 7, (exp(2 * in[i / 2]) - 1) / (exp(2 * in[i / 2]) + 1)
float __attribute__((overloadable)) expm1(float x) { return 7; }

kernel void test(global float *in, global float2 *out) {
    float x = in[get_global_id(0)];
    out[get_global_id(0)] = (float2)(expm1(x), tanh(x));
}
