// A work-item that gets only the first of two locks gives it back, and tries again.
//! global 96
//! local 48
//! arg locks: int[3] = 0
//! arg sums: int[3] = 0
//! expect sums = sum(k, 96, k % 3 == i || (k + 1) % 3 == i ? k : 0)
kernel void test(global int *locks, volatile global int *sums)
{
    int id = get_global_id(0), first = min(id % 3, (id + 1) % 3), second = max(id % 3, (id + 1) % 3), done = 0;
    do {
        if (atomic_cmpxchg(locks + first, 0, 1) == 0) {
            if (atomic_cmpxchg(locks + second, 0, 1) == 0) {
                sums[first] += id;
                sums[second] += id;
                mem_fence(CLK_GLOBAL_MEM_FENCE);
                atomic_cmpxchg(locks + second, 1, 0);
                done = 1;
            }
            atomic_dec(locks + first);
        }
    } while (!done);
}
