// A write beyond one variable does not reach the next.
//! global 16
//! local 16
//! only cpu
//! options -cl-std=CL3.0
//! arg out: int[16] = 0
//! says the program array `first`
global int first[8], second[8];

kernel void test(global int *out)
{
    int i = get_local_id(0);
    first[i] = 1; // FAULT write out of bounds
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = second[i % 8];
}
