// A kernel that cannot see its groups runs in any blocks, with the lanes along its rows. So it checks the range itself.
// RUN: --show guards
// CHECK: icmp ult
// CHECK: icmp ult
// CHECK: sreg.tid.y
// CHECK: sreg.tid.x
// CHECK: store
// RUN-BOUND: --show guards -- -DBOUND
// BOUND-NOT: icmp ult
// BOUND: store
kernel void k(global int *p, int width)
{
    int row = get_global_id(0), column = get_global_id(1);
#ifdef BOUND
    column += get_local_id(0);
#endif
    p[row * width + column] = 1;
}
