// The barrier fences only local memory.
//! global 16
//! local 16
//! arg out: int[32] = 0
//! expect out = any
kernel void test(global int *out)
{
    int i = get_local_id(0);
    out[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[16 + i] = out[15 - i]; // FAULT data race on global memory
}
