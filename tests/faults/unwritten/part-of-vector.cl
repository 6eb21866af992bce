// Writing some elements of a vector does not set the others.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = 0
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int4 tile[16];
    tile[i].xw = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[i].y; // FAULT read of unwritten local memory
}
