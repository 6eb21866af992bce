// A private table is too short.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[16] = i
//! expect out = i < 4 ? i : 0
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    int table[4] = {i, i, i, i};
    out[i] = table[in[i]]; // FAULT read out of bounds
}
