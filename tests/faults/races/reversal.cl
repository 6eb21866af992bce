// A read that comes before the write lacks a barrier, not a write.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = any
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int tile[16];
    tile[i] = i; // FAULT data race on local memory
    out[i] = tile[15 - i];
}
