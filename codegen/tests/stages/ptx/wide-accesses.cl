// Neighbouring words of an aligned buffer are read at once. A version in which nothing can be merged is dropped.
// RUN: -- -DSECOND=1
// CHECK: .entry k$kernel$aligned(
// CHECK: {{ld.global.(v2.b32|b64)}}
// CHECK: .entry k$kernel(
// CHECK-COUNT-2: ld.global.b32
// RUN-APART: -- -DSECOND=100
// APART-NOT: $aligned
kernel void k(global int *out, global const int *in)
{
    size_t i = get_global_id(0);
    out[i] = in[2 * i] * in[2 * i + SECOND];
}
