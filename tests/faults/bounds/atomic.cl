// A histogram has too few bins.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = i % 2 == 0
//! says atomic write
kernel void test(global int *out)
{
    int i = get_local_id(0);
    atomic_inc(&out[2 * i]); // FAULT write out of bounds
}
