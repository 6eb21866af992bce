// The range is rounded up, and the kernel does not test its id. Many groups stray, and one report is made.
//! global 256
//! local 16
//! arg out: int[100] = 0
//! expect out = 1
kernel void test(global int *out)
{
    out[get_global_id(0)] = 1; // FAULT write out of bounds
}
