//! global 20
//! arg in: int[80] = i
//! arg bias: int = 1000, 2000, 3000, 4000
//! arg out: int[160]
//! expect out = 1003 + i / 8 * 4, -1, 3001 + i / 8 * 4, 4000 + i / 8 * 4, i / 8 * 4, -(i / 8 > 9), i / 8 * 4 + 2, 0
kernel void test(global const int4 *in, int4 bias, global int8 *out) {
    size_t me = get_global_id(0);
    int8 value = (int8)(in[me].wzyx + bias, in[me].even.xxyy);
    value.s1 = -1;
    value.hi.odd = in[me].lo > (int2)(36, 100);
    out[me] = value;
}
