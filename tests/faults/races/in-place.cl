// A stencil writes over its own input.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = any
kernel void test(global int *out)
{
    int i = get_local_id(0);
    out[i] = out[(i + 1) % 16] + 1; // FAULT data race on global memory
}
