// What all work-items share is worked out once, before the loops over the group.
// RUN: --show hoist -- -cruller-lanes=1
// CHECK: define {{.*}} @k(
// CHECK-NOT: phi
// CHECK: fdiv float
kernel void k(global float *a, float x, float y) { a[get_global_id(0)] = x / y; }
