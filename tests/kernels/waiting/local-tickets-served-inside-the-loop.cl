// A ticket lock in local memory, between barriers. A value that is read under the lock outlives the loop.
//! options -cl-std=CL3.0
//! global 80
//! local 40
//! arg out: int[80]
//! expect out = 40 * 39 / 2
kernel void test(global int *out)
{
    local atomic_int tickets, serving;
    local int sum;
    if (get_local_id(0) == 0)
        atomic_init(&tickets, 0), atomic_init(&serving, 0), sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int own = atomic_fetch_add_explicit(&tickets, 1, memory_order_relaxed, memory_scope_work_group), before = -1;
    while (before < 0)
        if (atomic_load_explicit(&serving, memory_order_acquire, memory_scope_work_group) == own) {
            before = sum;
            sum += own;
            atomic_store_explicit(&serving, own + 1, memory_order_release, memory_scope_work_group);
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = sum + before - own * (own - 1) / 2;
}
