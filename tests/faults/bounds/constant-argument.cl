// A table in constant memory is too short.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg table: int[8] = 3
//! expect out = i < 8 ? 3 : 0
kernel void test(global int *out, constant int *table)
{
    int i = get_local_id(0);
    out[i] = table[i]; // FAULT read out of bounds
}
