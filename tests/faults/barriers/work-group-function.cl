// A work-group function is a barrier too.
//! global 16
//! local 16
//! only cpu
//! options -cl-std=CL3.0
//! arg out: int[16] = 0
//! expect out = any
kernel void test(global int *out)
{
    int i = get_local_id(0);
    if (i > 0)
        out[i] = work_group_reduce_add(1); // FAULT divergent barrier
}
