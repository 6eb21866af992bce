// Adding the displacements to the addresses makes equal sums, and one of each is kept.
// RUN: --show renumber-values
// CHECK: Add{{.*}} 0x190
// CHECK-NOT: Add{{.*}} 0x190
kernel void k(global int *p) { p[get_global_id(0) + 100]++; }
