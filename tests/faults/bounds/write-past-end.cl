// The last work-item writes one element too far.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = i > 0 ? 7 : 0
//! says write of 4 bytes at offset 64 of argument 0 (`out`), which has 64 bytes
//! says work-item (15)
kernel void test(global int *out)
{
    int i = get_local_id(0);
    out[i + 1] = 7; // FAULT write out of bounds
}
