// A constant stays inside an index that wraps.
// RUN: -- -cl-opt-disable
// CHECK-NOT: +404]
kernel void k(global int *p, int i) { *p = p[(char)(i + 101)]; }
