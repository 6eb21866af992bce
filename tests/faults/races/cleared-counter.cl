// One work-item clears a counter while the others count.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = any
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int count;
    if (i == 0)
        count = 0;
    atomic_inc(&count); // FAULT data race on local memory
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = count;
}
