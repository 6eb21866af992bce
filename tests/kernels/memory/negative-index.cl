//! global 40
//! arg in: int[80] = i
//! arg shift: int = 21
//! arg out: int[40]
//! expect out = 40 + i - 21 + 100 * min(max(i - 21, 0), 9)
kernel void test(global const int *in, int shift, global int *out) {
    int index = (int)get_global_id(0) - shift;
    out[get_global_id(0)] = (in + 40)[index] + 100 * in[clamp(index, 0, 9)];
}
