// The terms that all lanes share are added first, as scalars, which leaves one addition of vectors.
// RUN: --show tidy -- -cruller-lanes=8
// CHECK: load <8 x i32>
// CHECK: [[SUM:%[0-9]+]] = add <8 x i32>
// CHECK-NOT: add <8 x i32>
// CHECK: store <8 x i32> [[SUM]]
kernel void k(global uint *a, uint b, uint c, uint d) { a[get_global_id(0)] = a[get_global_id(0)] + b + c + d; }
