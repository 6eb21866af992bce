// Three spellings of the bitwise majority, and one function that differs from it in a single row of its table.
//! global 70
//! arg out: uint[280]
//! arg in: uint[72] = i * i * 2654435761
//! expect out = (in[i / 4] & in[i / 4 + 1]) | (in[i / 4] & in[i / 4 + 2]) | (i % 4 < 3 ? in[i / 4 + 1] & in[i / 4 + 2] : 0)
kernel void test(global uint *out, global const uint *in)
{
    uint id = get_global_id(0);
    volatile global const uint *own = in + id;
    uint a = own[0], b = own[1], c = own[2];
    out[4 * id] = (a & b) ^ (a & c) ^ (b & c);
    a = own[0], b = own[1], c = own[2];
    out[4 * id + 1] = (a & b) | (c & (a | b));
    a = own[0], b = own[1], c = own[2];
    out[4 * id + 2] = bitselect(a, b, a ^ c);
    a = own[0], b = own[1], c = own[2];
    out[4 * id + 3] = (a & b) | (c & (a & ~b));
}
