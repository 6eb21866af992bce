// The last work-item to count reads what all have written.
//! global 16
//! local 16
//! only cpu
//! options -cl-std=CL3.0
//! arg out: int[16] = 0
//! arg count: int[1] = 0
//! expect count = 16
//! expect out = i == 0 ? 16 : 1
kernel void test(global int *out, global atomic_int *count)
{
    int i = get_local_id(0);
    out[i] = 1;
    if (atomic_fetch_add_explicit(count, 1, memory_order_acq_rel, memory_scope_work_group) == 15)
        for (int k = 1; k < 16; k++)
            out[0] += out[k];
}
