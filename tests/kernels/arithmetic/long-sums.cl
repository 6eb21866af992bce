// Sums of shared, loop-invariant and changing terms, which wrap and may be added in any order.
//! global 70
//! arg out: uint[70]
//! arg in: uint[70] = i * 2654435761
//! arg seed: uint = 4000000000
//! expect out = fold(k, 5, v, in[i], uint((v + seed + (v >> 3) + 77 + in[69 - i] + k) ^ seed ^ (v << 5) ^ in[i] ^ 9))
kernel void test(global uint *out, global const uint *in, uint seed)
{
    uint id = get_global_id(0), own = in[id], other = in[69 - id], v = own;
    for (uint k = 0; k < (seed >> 29) - 2; k++)
        v = (v + seed + (v >> 3) + 77 + other + k) ^ seed ^ (v << 5) ^ own ^ 9;
    out[id] = v;
}
