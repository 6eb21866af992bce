// Groups that each walk one column run side by side, and read rows.
// RUN: --fit k:group=1,64,1
// CHECK: vmulps ymm{{.*}}ymmword ptr
// RUN-WALK: --fit k:group=1,64,1 --show orient
// WALK: k is walked as Bundles
kernel void k(global float *a, int width)
{
    local float column[64];
    size_t at = get_global_id(1) * width + get_global_id(0);
    column[get_local_id(1)] = a[at] * 3;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[at] = column[63 - get_local_id(1)];
}
