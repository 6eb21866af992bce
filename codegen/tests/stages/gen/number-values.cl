// Selection computes the same address for the load and for the store, and one of them goes.
// RUN: --show number-values
// CHECK: Shl
// CHECK-NOT: Shl
kernel void k(global int *a, global int *b) { a[get_global_id(0)] = b[get_global_id(0)]; }
