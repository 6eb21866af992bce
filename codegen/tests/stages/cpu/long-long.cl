// The 128-bit arithmetic that `ULL` makes needs no library.
// RUN: -- -cruller-lanes=1
// RUN: -- -cruller-lanes=8
// CHECK-NOT: call
kernel void k(global ulong *a, global float *real)
{
    size_t i = get_global_id(0);
    real[i] = a[i] * 4398046511104ULL;
    a[i] = a[i] * 6364136223846793005ULL % a[i + 1];
}
