// Fused units keep a loop's counter in a scalar, but not what a branch chooses that two threads may disagree on.
// RUN: --target tgl --show uniformity -- -cl-std=CL3.0
// CHECK: {{%[0-9]+s}} = Phi
// CHECK: Ballot
// CHECK: {{%[0-9]+}} = Phi
kernel void k(volatile global int *p, int n)
{
    int i = get_global_id(0), j = 0, chosen = 1;
    do
        p[i] = j;
    while (++j < n);
    if (sub_group_any(i == n)) {
        p[0] = 0;
        chosen = n;
    }
    p[i] = chosen;
}
