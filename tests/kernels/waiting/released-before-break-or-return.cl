// The loop is left straight after the release, in three ways, and a helper takes and gives back the lock.
//! global 96
//! local 48
//! arg locks: int[3] = 0
//! arg sums: int[3] = 0
//! expect sums = sum(k, 32, (3 * k + i) * (k % 4 == 0 ? 1 : k % 4 == 1 ? 2 : 3))
bool take(volatile global int *lock) { return !*lock && !atomic_xchg(lock, 1); }

void give_back(volatile global int *lock)
{
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    *lock = 0;
}

kernel void test(global int *locks, volatile global int *sums)
{
    int id = get_global_id(0), bin = id % 3, way = id / 3 % 4;
    for (;;) {
        if (!take(locks + bin))
            continue;
        sums[bin] += id;
        if (way == 0) {
            give_back(locks + bin);
            return;
        }
        give_back(locks + bin);
        if (way == 1)
            goto last;
        break;
    }
    for (bool has_it = false; !has_it;)
        if ((has_it = take(locks + bin))) {
            sums[bin] += id;
            give_back(locks + bin);
        }
last:
    while (true)
        if (take(locks + bin)) {
            sums[bin] += id;
            give_back(locks + bin);
            return;
        }
}
