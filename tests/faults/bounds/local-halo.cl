// A stencil's tile lacks its border.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = (i + 1) % 16
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int tile[16];
    tile[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[i + 1]; // FAULT read out of bounds
}
