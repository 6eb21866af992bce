// An address is computed as a number.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = i % 2 == 0
kernel void test(global int *out)
{
    int i = get_local_id(0);
    *(global int *)((ulong)out + 8 * i) = 1; // FAULT write out of bounds
}
