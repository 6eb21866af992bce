// An index from memory is gathered.
// RUN: -- -cruller-lanes=8
// CHECK: vgatherdps
kernel void k(global float *a, global const int *at) { a[get_global_id(0)] = a[at[get_global_id(0)]]; }
