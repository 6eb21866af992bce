// A table at program scope is too short.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = i < 4 ? i + 1 : 0
//! says the program array `table`, which has 16 bytes
constant int table[4] = {1, 2, 3, 4};

kernel void test(global int *out)
{
    int i = get_local_id(0);
    out[i] = table[i]; // FAULT read out of bounds
}
