// A structure is copied from beyond an array of them.
//! global 16
//! local 16
//! arg out: int[160] = 0
//! arg in: int[160] = 0
struct item { int fields[10]; };

kernel void test(global int *out, global const struct item *in)
{
    int i = get_local_id(0);
    ((global struct item *)out)[i] = in[i + 1]; // FAULT read out of bounds
}
