// A barrier under a condition that only looks divergent: where the lanes are all at one place, no mask is needed.
// RUN: --target skylake-avx512 --show emit
// CHECK: store <16 x float> {{.*}}, ptr addrspace(1)
__attribute__((reqd_work_group_size(16, 1, 1))) kernel void k(global float *out, int whole)
{
    if (get_global_id(0) >= whole * 16)
        return;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[get_global_id(0)] = whole;
}
