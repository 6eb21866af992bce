// Half of each sub-group skips its barrier.
//! global 16
//! local 16
//! only cpu
//! options -cl-std=CL3.0
//! arg out: int[16] = 0
//! expect out = 1
//! says is of the same sub-group, and does not
kernel void test(global int *out)
{
    int i = get_local_id(0);
    if (i % 2)
        sub_group_barrier(CLK_LOCAL_MEM_FENCE); // FAULT divergent barrier
    out[i] = 1;
}
