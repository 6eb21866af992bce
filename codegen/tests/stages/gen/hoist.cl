// Selection spells out an address at each access. Where a loop does not change it, it is made before the loop.
// RUN: --show hoist
// CHECK: block 1:
// CHECK-NOT: s = Plain(Add)
kernel void k(volatile global int *p)
{
    while (p[get_local_id(0)])
        p[1] = 0;
}
