// A barrier that all of a group skip, or none.
//! global 48
//! local 16
//! arg out: int[48] = 0
//! arg in: int[3] = i
//! expect out = i / 16 != 1
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    if (get_group_id(0) == 1)
        return;
    for (int k = 0; k < in[get_group_id(0)]; k++)
        barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = 1;
}
