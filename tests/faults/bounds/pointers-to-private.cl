// Pointers to private arrays are kept in memory.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[16] = i == 5
//! expect out = i != 5
//! says the private array `few`
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    int many[16] = {0}, few[2] = {0}, *rows[2] = {many, few};
    rows[in[i]][i] = 1; // FAULT write out of bounds
    out[i] = many[i];
}
