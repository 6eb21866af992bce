// The last work-item reads a counter that the others may still be raising.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = any
kernel void test(global int *out)
{
    int i = get_local_id(0);
    atomic_inc(out);
    if (i == 15)
        out[1] = out[0]; // FAULT data race on global memory
}
