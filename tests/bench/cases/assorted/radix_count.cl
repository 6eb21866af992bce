// The first step of a radix sort: each work-item counts the digits of a run of keys, in its own column of local memory.
#define DIGITS 16

__kernel void radix_count(__global uint *counts, __global const uint *keys, __local uint *own, int run, int shift)
{
    int lid = get_local_id(0), size = get_local_size(0), id = get_global_id(0);
    for (int digit = 0; digit < DIGITS; digit++)
        own[digit * size + lid] = 0;
    for (int i = 0; i < run; i++)
        own[(keys[id * run + i] >> shift & (DIGITS - 1)) * size + lid]++;
    for (int digit = 0; digit < DIGITS; digit++)
        counts[digit * get_global_size(0) + id] = own[digit * size + lid];
}
