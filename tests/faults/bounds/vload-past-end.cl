// `vload3` reads three elements, and the last of them strays.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[47] = 5
//! expect out = i < 15 ? 5 : 0
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    out[i] = vload3(i, in).z; // FAULT read out of bounds
}
