// Mostly loads and stores, so the vectors stay whole: in a divergent loop, gathered, swizzled, and taken apart.
//! global 75
//! arg out: int[600]
//! arg sums: int[75]
//! arg in: int[800] = i * 7 - 300
//! expect out = i / 8 >= 70 ? any
//!     : sum(k, i / 8 % 4, in[(i / 8 + k) * 8 + i % 8] + in[(i / 8 * 13 + k) % 100 * 8 + 7 - i % 8]) / 3
//!     + (i % 8 == 5 ? i / 8 : max(in[i], 0))
//! expect sums = i >= 70 ? -1 : in[i * 8 + 1] - in[i * 8 + 6]
kernel void test(global int8 *out, global int *sums, global const int8 *in)
{
    int id = get_global_id(0);
    if (id >= 70) {
        sums[id] = -1;
        return;
    }
    int8 sum = 0, own = in[id];
    for (int k = 0; k < id % 4; k++)
        sum += in[id + k] + in[(id * 13 + k) % 100].s76543210;
    sums[id] = own.s1 - own.s6;
    own = own < 0 ? 0 : own;
    own.s5 = id;
    out[id] = sum / 3 + own;
}
