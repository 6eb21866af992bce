// Only thin streams that follow from the group's id are prefetched: each once, and none that groups share.
// RUN-TWO: -- -DVALUE=a[i]+b[i]
// TWO-COUNT-2: prefetch.global.L2
// TWO-NOT: prefetch
// RUN-ONE: -- -DVALUE=a[b[i]]
// ONE: prefetch.global.L2
// ONE-NOT: prefetch
// RUN-NONE: -- -DVALUE=b[get_local_id(0)]
// NONE-NOT: prefetch
// RUN-NEAR: -- -DVALUE=b[i+0L]+b[i+1L]
// NEAR: prefetch.global.L2
// NEAR-NOT: prefetch
// RUN-SHARED: -- -DVALUE=b[i]*b[get_global_id(1)]
// SHARED-NOT: prefetch
// RUN-WIDE: -- -DVALUE=b[i*8L]
// WIDE-NOT: prefetch
// RUN-SCATTERED: -- -DVALUE=b[i*i]
// SCATTERED-NOT: prefetch
// RUN-BUSY: -- -DVALUE=tgamma((float)b[i])
// BUSY-NOT: prefetch
kernel void k(global int *a, global int *b)
{
    int i = get_global_id(0);
    a[i] = VALUE;
}
