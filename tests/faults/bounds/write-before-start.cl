// The first work-item writes before the buffer.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = i < 15 ? 7 : 0
//! says at offset -4 of
kernel void test(global int *out)
{
    int i = get_local_id(0);
    out[i - 1] = 7; // FAULT write out of bounds
}
