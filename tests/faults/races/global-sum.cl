// A sum without atomics.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = any
kernel void test(global int *out)
{
    out[0] += 1; // FAULT data race on global memory
}
