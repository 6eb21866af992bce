// What an earlier group left does not count.
//! global 64
//! local 16
//! arg out: int[64] = 0
//! expect out = 5 * (i < 16)
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int shared;
    if (get_group_id(0) == 0 && i == 0)
        shared = 5;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = shared; // FAULT read of unwritten local memory
}
