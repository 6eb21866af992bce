// A reduction relies on lanes running in step.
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
    for (int step = 8; step > 0; step /= 2)
        if (i < step)
            sums[i] += sums[i + step]; // FAULT data race on local memory
    if (i == 0)
        out[0] = sums[0];
}
