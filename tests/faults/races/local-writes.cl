// All work-items write different values to one place.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = any
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int last;
    last = i; // FAULT data race on local memory
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = last;
}
