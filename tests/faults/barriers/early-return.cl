// The work-items beyond the data return before the barrier.
//! global 32
//! local 16
//! arg out: int[20] = 0
//! arg n: uint = 20
//! expect out = 1
//! says in group (1) has returned
kernel void test(global int *out, uint n)
{
    if (get_global_id(0) >= n)
        return;
    barrier(CLK_LOCAL_MEM_FENCE); // FAULT divergent barrier
    out[get_global_id(0)] = 1;
}
