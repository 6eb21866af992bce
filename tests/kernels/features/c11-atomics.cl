// Signed and unsigned extremes differ, and a failed exchange reports what it found.
//! options -cl-std=CL3.0
//! needs __opencl_c_atomic_scope_device __opencl_c_atomic_order_acq_rel
//! global 48
//! local 16
//! arg words: int[6] = 0, 0, 0, 0, 100, 0
//! arg found: int[48]
//! expect words = -20, -1, 48 * 47 / 2, 1, 100, 3 * 16
//! expect found = 100
kernel void test(global atomic_int *words, global int *found)
{
    local atomic_int arrivals;
    int i = get_global_id(0), expected = i;
    if (get_local_id(0) == 0)
        atomic_store_explicit(&arrivals, 0, memory_order_relaxed, memory_scope_work_group);
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add_explicit(&arrivals, 1, memory_order_acq_rel, memory_scope_work_group);
    atomic_fetch_min_explicit(words, i - 20, memory_order_relaxed, memory_scope_device);
    atomic_fetch_max_explicit((global atomic_uint *)words + 1, (uint)(i - 20), memory_order_relaxed, memory_scope_device);
    atomic_fetch_sub_explicit(words + 2, -i, memory_order_release, memory_scope_device);
    atomic_exchange_explicit(words + 3, 1, memory_order_acquire, memory_scope_device);
    atomic_compare_exchange_strong_explicit(words + 4, &expected, 7, memory_order_acq_rel, memory_order_relaxed,
                                            memory_scope_device);
    found[i] = expected;
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        int count = atomic_load_explicit(&arrivals, memory_order_acquire, memory_scope_work_group);
        atomic_fetch_add_explicit(words + 5, count, memory_order_relaxed, memory_scope_device);
    }
}
