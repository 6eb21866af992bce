// Atomics do not race with each other.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = i == 0 ? 16 : 120 * (i == 1)
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int count;
    if (i == 0)
        count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&count, i);
    atomic_inc(out);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i == 1)
        out[1] = count;
}
