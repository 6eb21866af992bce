// All work-items may raise one flag.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = 1
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int flag;
    flag = 1;
    out[0] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[1 + i % 15] = flag;
}
