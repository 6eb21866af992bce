//! global 16
//! arg a: float[16] = 1, 0.0 / 0, 2, -0.0
//! arg b: float[16] = 2, 1, 0.0 / 0, 0
//! arg flags: int[16]
//! arg least: float[16]
//! expect flags = 1 + 4, 2 + 4, 2 + 4, 2 + 8
//! expect least = 1, 1, 2, any
kernel void test(global const float *a, global const float *b, global int *flags, global float *least) {
    size_t me = get_global_id(0);
    flags[me] = (a[me] < b[me]) + 2 * !(a[me] < b[me]) + 4 * (a[me] != b[me]) + 8 * (a[me] >= b[me]);
    least[me] = fmin(a[me], b[me]);
}
