// Four products of bytes and an accumulator are one instruction.
// RUN: --target tgl -- -cruller-lanes=16
// CHECK: dp4a
// CHECK-NOT: {{dp4a|mul \(16}}
kernel void k(global int *sums, global const uchar4 *a, global const char4 *b)
{
    int i = get_global_id(0);
    sums[i] += dot(a[i], b[i]);
}
