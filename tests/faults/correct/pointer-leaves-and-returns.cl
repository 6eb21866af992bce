// Only accesses count, wherever a pointer has been.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[16] = i % 2
//! expect out = 1
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    global int *ends[2] = {out + 16, out - 100};
    if (in[i])
        ends[in[i]][100 + i] = 1;
    else
        ends[in[i]][i - 16] = 1;
}
