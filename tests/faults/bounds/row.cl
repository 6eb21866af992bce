// An index runs on into the next row, which is inside the array.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = i % 12 + 1
//! says index 4 is outside a row or member of 4 elements
//! says offset 16 of the local array `tile`
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int tile[4][4];
    tile[i / 4][i % 4] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[i / 4 % 3][i % 4 + 1]; // FAULT read out of bounds
    out[i] += tile[0][i] - i; // FAULT read out of bounds
}
