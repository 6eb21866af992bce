// Only half of the group fills the tile.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = i < 8
//! says offset 32 of the local array `tile`
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int tile[16];
    if (i < 8)
        tile[i] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[i]; // FAULT read of unwritten local memory
}
