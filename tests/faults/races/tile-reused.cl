// The barrier at the end of the loop is missing.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! arg n: int = 3
//! expect out = any
kernel void test(global int *out, int n)
{
    int i = get_local_id(0);
    local int tile[16];
    for (int pass = 0; pass < n; pass++) {
        tile[i] = i + pass;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] += tile[15 - i]; // FAULT data race on local memory
    }
}
