// A group whose rows are all too short for a register is laid flat across the lanes.
// RUN: --fit k:group=2,2,2 --show plan
// CHECK: k is walked as FlatGroups
// CHECK: a region of k: full with 8 lanes
kernel void k(global float *a, int n)
{
    size_t i = get_local_id(0) + 2 * get_local_id(1) + 4 * get_local_id(2);
    float x = a[i];
    while (n--)
        x = x * x + 1;
    a[i] = x;
    barrier(CLK_GLOBAL_MEM_FENCE);
}
