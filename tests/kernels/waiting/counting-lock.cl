// A lock that is taken by counting up, and given back by counting down.
//! only cpu
//! global 96
//! local 48
//! arg lock: int[1] = 0
//! arg sum: int[1] = 0
//! expect sum = 96 * 95 / 2
kernel void test(global int *lock, volatile global int *sum)
{
    while (atomic_inc(lock))
        atomic_dec(lock);
    *sum += get_global_id(0);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_dec(lock);
}
