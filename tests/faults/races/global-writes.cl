// Neighbours write different values to one place.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = any
//! says argument 0 (`out`)
kernel void test(global int *out)
{
    int i = get_local_id(0);
    out[i / 2] = i; // FAULT data race on global memory
}
