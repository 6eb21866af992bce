// A write beyond one local array does not reach the next.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = 3
//! says the local array `first`, which has 32 bytes
kernel void test(global int *out)
{
    int i = get_local_id(0);
    local int first[8], second[16];
    second[i] = 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    first[i] = 1; // FAULT write out of bounds
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = first[i % 8] + second[i];
}
