// A sub-group barrier orders its own lanes.
//! global 16
//! local 16
//! only cpu
//! options -cl-std=CL3.0
//! arg out: int[16] = 0
//! expect out = i ^ 1
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int tile[16];
    tile[i] = i;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[i ^ 1];
}
