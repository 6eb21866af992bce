// A selection tests the comparison itself, and no Boolean is stored.
// RUN: --show sweep
// CHECK-NOT: Compare
// CHECK: if {{.*}}F32 {{lt|gt}}
// CHECK-NOT: Compare
kernel void k(global float *p) { p[get_global_id(0)] = p[get_global_id(0)] < p[0] ? 3 : 4; }
