// A 64-bit division has a short way for operands that fit in 32 bits.
// RUN: --show short-divisions
// CHECK-DAG: udiv i32
// CHECK-DAG: udiv i64
kernel void k(global ulong *p, ulong n) { *p = get_global_id(0) / n; }
