// A read that is not made gives zero.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[16] = i + 1
//! expect out = i < 14 ? i + 3 : 0
//! says argument 1 (`in`)
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    out[i] = in[i + 2]; // FAULT read out of bounds
}
