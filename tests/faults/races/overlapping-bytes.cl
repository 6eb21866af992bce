// A byte that one work-item writes is part of another's word.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = any
kernel void test(global int *out)
{
    int i = get_local_id(0);
    if (i == 0)
        out[0] = 0x01010101;
    if (i == 1)
        ((global char *)out)[2] = 2; // FAULT data race on global memory
}
