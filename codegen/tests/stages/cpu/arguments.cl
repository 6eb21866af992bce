// Fitted code has the known value in place of the argument, and takes buffers that do not overlap as `restrict`.
// RUN: --fit k:1=77:disjoint --show simplify
// CHECK: define {{.*}} @k({{.*}} noalias
// CHECK: store i32 78,
kernel void k(global int *out, int n) { *out = n + 1; }
