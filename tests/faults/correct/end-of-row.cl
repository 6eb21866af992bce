// A pointer may stand at the end of a row, and one to an element may walk through all rows.
//! global 16
//! local 16
//! only cpu
//! arg out: int[16] = 0
//! expect out = (i | 3) + 15 - i
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int tile[4][4];
    int width = get_local_size(0) / 4;
    tile[i / 4][i % 4] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = *(&tile[i / 4][width] - 1) + (&tile[0][0])[15 - i];
}
