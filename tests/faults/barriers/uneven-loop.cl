// Work-items loop a different number of times.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg in: int[16] = 1 + i % 2
//! expect out = 1 + i % 2
kernel void test(global int *out, global const int *in)
{
    int i = get_local_id(0);
    for (int k = 0; k < in[i]; k++) {
        out[i]++;
        barrier(CLK_LOCAL_MEM_FENCE); // FAULT divergent barrier
    }
}
