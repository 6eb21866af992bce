// `const` is cast away, and a vector stored.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: read-only int[32] = 5
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    vstore2((int2)1, i, (global int *)in); // FAULT write to read-only memory
}
