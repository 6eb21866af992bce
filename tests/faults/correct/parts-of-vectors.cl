// A vector's elements are written and read one by one, and some never.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = 3
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int4 tile[16];
    tile[i].x = 1;
    tile[i].yz = 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[15 - i].x + tile[15 - i].z;
}
