// A counter is not cleared first.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = any
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int count;
    out[i] = atomic_inc(&count); // FAULT read of unwritten local memory
}
