// The kernel writes its input.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: read-only int[16] = 5
//! expect out = 1
//! says argument 1 (`in`)
kernel void test(global int *out, global int *in)
{
    int i = get_local_id(0);
    in[i] = 0; // FAULT write to read-only memory
    out[i] = 1;
}
