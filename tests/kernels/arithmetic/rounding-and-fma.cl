// These are exact, also on a processor that has no instruction for them.
//! global 36
//! arg in: float[36] = (i - 18) * 0.25
//! arg near_one: float[36] = 1 + (i + 1) * pow(2, -20)
//! arg out: float[144]
//! expect out = floor(in[i / 4]), ceil(in[i / 4]), rint(in[i / 4]), near_one[i / 4] * near_one[i / 4] - 1
kernel void test(global const float *in, global const float *near_one, global float4 *out) {
    size_t me = get_global_id(0);
    out[me] = (float4)(floor(in[me]), ceil(in[me]), rint(in[me]), fma(near_one[me], near_one[me], -1.0f));
}
