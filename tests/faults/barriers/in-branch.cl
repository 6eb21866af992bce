// Half of the group skips the barrier.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = 1
//! says 8 of 16 work-items reach it
//! says work-item (8)
kernel void test(global int *out)
{
    int i = get_local_id(0);
    if (i < 8)
        barrier(CLK_LOCAL_MEM_FENCE); // FAULT divergent barrier
    out[i] = 1;
}
