// Old programs build locks of relaxed atomics, which on Arm must order the accesses around them. Lanes are NEON's.
// RUN: --target aarch64
// CHECK-DAG: ldaxr
// CHECK-DAG: stlxr
// CHECK-DAG: fmla v{{[0-9]+}}.4s
// RUN-LSE: --target neoverse-n1
// LSE: swpal
kernel void k(global int *lock, global float *y, global const float *x, float a)
{
    size_t i = get_global_id(0);
    y[i] = fma(a, x[i], y[i]);
    if (i == 0)
        lock[1] = atomic_xchg(lock, 1);
}
