// An index from memory that would crash the application.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[16] = i == 3 ? 2000000000 : i
//! expect out = i != 3
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    out[in[i]] = 1; // FAULT write out of bounds
}
