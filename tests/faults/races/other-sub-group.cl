// A sub-group barrier does not order other sub-groups.
//! global 64
//! local 64
//! only cpu
//! options -cl-std=CL3.0
//! arg out: int[64] = 0
//! expect out = any
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int tile[64];
    tile[i] = i;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[max(i - 32, 0)]; // FAULT data race on local memory
}
