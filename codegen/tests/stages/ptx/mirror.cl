// A block's index counts from an origin that the host picks, unless the kernel has a loop.
// RUN:
// CHECK: %ctaid.x
// CHECK: abs.s32
// RUN-LOOP: -- -DLOOP
// LOOP-NOT: abs.s32
kernel void k(global int *p)
{
    int i = get_global_id(0);
#ifdef LOOP
    while (p[i])
        i = p[i];
#endif
    p[i] = 1;
}
