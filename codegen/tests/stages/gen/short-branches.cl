// A choice between two shuffles needs no branch.
// RUN:
// CHECK-NOT: goto
kernel void k(global int *p)
{
    int i = get_global_id(0), x = p[i], y = p[i + 64];
    p[i] = x > 0 ? intel_sub_group_shuffle(x, 1) : intel_sub_group_shuffle(y, 2);
}
