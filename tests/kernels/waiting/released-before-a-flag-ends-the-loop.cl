// The lock that is written so that lanes in step cannot deadlock.
//! global 96
//! local 48
//! arg locks: int[3] = 0
//! arg sums: int[3] = 0
//! expect sums = sum(k, 32, 3 * k + i)
kernel void test(global int *locks, volatile global int *sums)
{
    int id = get_global_id(0), bin = id % 3;
    bool waiting = true;
    while (waiting) {
        if (atomic_cmpxchg(locks + bin, 0, 1) == 0) {
            sums[bin] += id;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(locks + bin, 0);
            waiting = false;
        }
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    }
}
