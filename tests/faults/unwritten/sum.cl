// A sum in local memory is not cleared first.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg sums: local int[16]
//! expect out = i
kernel void test(global int *out, local int *sums)
{
    int i = get_local_id(0);
    sums[i] += i; // FAULT read of unwritten local memory
    out[i] = sums[i];
}
