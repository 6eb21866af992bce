// A write that races with several reads is reported once.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = any
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int sums[16];
    sums[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i == 0)
        out[0] = sums[1] + sums[2] + sums[3];
    sums[i] = 0; // FAULT data race on local memory
}
