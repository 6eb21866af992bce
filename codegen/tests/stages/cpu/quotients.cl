// A row of a group agrees on `item / 8 * 2`, which LLVM spells as a shorter shift and a mask.
// RUN: --target skylake-avx512 --show emit
// CHECK: store <8 x float> {{.*}}, ptr addrspace(1)
__attribute__((reqd_work_group_size(8, 16, 1))) kernel void k(global float *rows, int pitch)
{
    int item = get_local_id(1) * 8 + get_local_id(0);
    barrier(CLK_GLOBAL_MEM_FENCE);
    rows[item / 8 * 2 * pitch + item % 8] = item;
}
