// A loop over a group of a known size unrolls, barriers and all.
// RUN: --fit k:group=8,1,1 --show simplify
// CHECK-COUNT-3: call void @__cruller_barrier
kernel void k(local int *sums)
{
    for (uint step = get_local_size(0) / 2; step; step /= 2) {
        sums[get_local_id(0)] += sums[get_local_id(0) + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
