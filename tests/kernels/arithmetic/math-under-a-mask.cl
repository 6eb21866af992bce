// 4 ulp is the specification's bound for sin and cos; exp and log have 3.
//! global 50
//! arg in: float[50] = i == 20 ? 1e9 : 0.37 * i + 0.1
//! arg out: float[50]
//! expect out within 4 ulp = i % 4 == 0 ? sin(in[i]) : i % 4 == 1 ? exp(in[i]) : i % 4 == 2 ? log(in[i]) : cos(in[i])
kernel void test(global const float *in, global float *out) {
    size_t me = get_global_id(0);
    float x = in[me];
    out[me] = me % 4 == 0 ? sin(x) : me % 4 == 1 ? exp(x) : me % 4 == 2 ? log(x) : cos(x);
}
