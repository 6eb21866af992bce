// A pointer just past one array is not taken for one to the next.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[16] = i % 2
//! expect out = 1
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    local int first[16], second[16];
    local int *ends[2] = {first + 16, second + 16};
    ends[in[i]][i - 16] = 1;
    out[i] = in[i] ? second[i] : first[i];
}
