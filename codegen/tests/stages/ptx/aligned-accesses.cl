// A word that may be misaligned is read whole behind a test, and otherwise byte by byte.
// RUN: -- -DOFFSET=n
// CHECK: setp
// CHECK-DAG: ld.global.b32
// CHECK-DAG: ld.global.b8
// RUN-ALIGNED: -- -DOFFSET=4*n
// ALIGNED-NOT: {{setp|ld.global.b8}}
// ALIGNED: ld.global.b32
// ALIGNED-NOT: {{setp|ld.global.b8}}
__attribute__((reqd_work_group_size(1, 1, 1)))
kernel void k(global int *out, global char *in, int n) { *out = *(global int *)(in + OFFSET); }
