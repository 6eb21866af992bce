// Short choices within choices need no branches.
// RUN: --show choices
// CHECK: define
// CHECK-NOT: br i1
kernel void k(global uint *out, uint v, uint n)
{
    *out = v < 9 ? (v * 3 + 1) * n ^ 5 : v < 50 ? (v * 5 + 7) * n ^ 9 : n;
}
