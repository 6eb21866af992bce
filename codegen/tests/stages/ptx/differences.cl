// A difference of bytes, and its sum, are one instruction.
// RUN:
// CHECK-NOT: max.
// CHECK: sad.u32
kernel void k(global uint *out, global uchar *in, uint n) { *out = n + abs_diff(in[0], in[n]); }
