// Half of a vector is inside, and none of it is written.
//! global 1
//! local 1
//! arg out: int[16] = 0
//! says write of 16 bytes at offset 56
kernel void test(global int *out)
{
    int i = get_local_id(0);
    vstore4((int4)1, 0, out + 14); // FAULT write out of bounds
}
