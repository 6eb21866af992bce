// Pointers are kept in memory, and still belong to their buffers.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg many: int[16] = 1
//! arg few: int[8] = 2
//! expect out = i % 2 ? 2 * (i < 8) : 1
//! says (`few`)
kernel void test(global int *out, global const int *many, global const int *few)
{
    int i = get_local_id(0);
    global const int *rows[3] = {many, few, many + 16};
    out[i] = rows[i % 2][i]; // FAULT read out of bounds
}
