// The lanes of a sub-group take a lock one by one, and are together again for the sum.
//! only cpu
//! needs __opencl_c_subgroups
//! options -cl-std=CL3.0
//! global 64
//! local 32
//! arg out: int[64]
//! arg lock: int[1] = 0
//! arg count: int[1] = 0
//! expect out = 0
//! expect count = 64
kernel void test(global int *out, global int *lock, volatile global int *count)
{
    int before = sub_group_reduce_add((int)get_global_id(0));
    while (atomic_cmpxchg(lock, 0, 1))
        ;
    *count += 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, 0);
    out[get_global_id(0)] = sub_group_reduce_add((int)get_global_id(0) + 1) - before - get_sub_group_size();
}
