// An atomic writes too.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: read-only int[1] = 5
kernel void test(global int *out, global int *in)
{
    int i = get_local_id(0);
    out[i] = atomic_add(in, 1); // FAULT write to read-only memory
}
