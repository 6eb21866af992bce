// A buffer of bytes is read as words.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: char[62] = 0
kernel void test(global int *out, global const char *in)
{
    int i = get_local_id(0);
    out[i] = ((global const int *)in)[i]; // FAULT read out of bounds
}
