// The sums are of small integers, and so exact in any order.
//! options -cl-std=CL3.0
//! needs __opencl_c_ext_fp32_global_atomic_add __opencl_c_ext_fp32_global_atomic_min_max __opencl_c_atomic_scope_device
//! may-skip gen
//! global 50
//! arg totals: float[3] = 0
//! expect totals = 50 * 49 / 2, -10, 39
kernel void test(global atomic_float *totals)
{
    float x = get_global_id(0);
    atomic_fetch_add_explicit(totals, x, memory_order_relaxed, memory_scope_device);
    atomic_fetch_min_explicit(totals + 1, x - 10, memory_order_relaxed, memory_scope_device);
    atomic_fetch_max_explicit(totals + 2, x - 10, memory_order_relaxed, memory_scope_device);
}
