// A `uchar4` moves as one integer.
// RUN: --show small-vectors
// CHECK: load i32, ptr addrspace(1)
// CHECK: store i32
kernel void k(global uchar4 *pixels) { pixels[get_global_id(0)] += (uchar4)(1, 2, 3, 4); }
