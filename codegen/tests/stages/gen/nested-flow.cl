// On Gen7, a choice is `if` and `else`, and a loop `while` and `break`. Lanes note a goal only to leave two loops.
// RUN: --target hsw -- -cruller-lanes=16
// CHECK-NOT: r127.0<1>:uw
// CHECK: if (16
// CHECK: else (16
// CHECK: endif (16
// CHECK: break (16
// CHECK: while (16
// CHECK-NOT: r127.0<1>:uw
// RUN-FAR: --target hsw -- -cruller-lanes=16 -DFAR
// FAR: mov (16|M0) r127.0<1>:uw
// FAR: break (16
// FAR: while (16
// FAR: cmp (16|M0) (gt)f0.0 null<1>:uw r127.0
// FAR: break (16
// FAR: while (16
kernel void k(volatile global int *p, volatile global int *q)
{
    int i = get_global_id(0);
    if (p[i])
        atomic_inc(p);
    else
        q[i] = 1;
#ifdef FAR
    do
#endif
        do {
            if (p[i] == 2)
                return;
        } while (q[i] == 3);
#ifdef FAR
    while (atomic_dec(q));
#endif
}
