// A strided store leaves the elements between alone.
//! global 29
//! arg in: int[128] = i * i
//! arg stride: int = 4
//! arg out: int[87] = 0
//! expect out = 0, in[100 - i / 3] + in[i / 3 * 2] + in[i / 3 * 4 + 1] + in[i / 6], 0
kernel void test(global const int *in, int stride, global int *out) {
    int me = get_global_id(0);
    out[3 * me + 1] = in[100 - me] + in[2 * me] + in[me * stride + 1] + in[me / 2];
}
