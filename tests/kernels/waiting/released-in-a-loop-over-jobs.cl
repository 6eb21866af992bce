// One loop both waits for the lock and goes through the jobs, and the critical section has a loop of its own.
//! global 96
//! local 48
//! arg locks: int[3] = 0
//! arg sums: int[3] = 0
//! expect sums = sum(k, 96, (k % 5 + 1) * sum(j, 4, (k + j) % 3 == i))
kernel void test(global int *locks, volatile global int *sums)
{
    int id = get_global_id(0);
    for (int job = 0; job < 4;) {
        int bin = (id + job) % 3;
        if (atomic_or(locks + bin, 4) == 0) {
            for (int step = 0; step <= id % 5; step++)
                sums[bin]++;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_and(locks + bin, ~4);
            job++;
        }
    }
}
