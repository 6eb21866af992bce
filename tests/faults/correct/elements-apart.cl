// Work-items write different elements of one vector.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = 3
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int4 tile[8];
    if (i < 8)
        tile[i].x = 1;
    else
        tile[i - 8].y = 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[i % 8].x + tile[i % 8].y;
}
