// Each side of a branch has its own barrier.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = 1 + i % 2
//! says waits at another barrier
kernel void test(global int *out)
{
    int i = get_local_id(0);
    if (i % 2 == 0) {
        out[i] = 1;
        barrier(CLK_LOCAL_MEM_FENCE); // FAULT divergent barrier
    } else {
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[i] = 2;
    }
}
