// Both usual loops that add floats by compare-and-swap are one atomic operation, and so no reason to give up lanes.
// RUN: --show plan -- -DRELOADS
// RUN: --show plan
// CHECK: a region of k: full with
// CHECK-NOT: cmpxchg
// CHECK: atomicrmw fadd
kernel void k(volatile global uint *bits)
{
    float term = sin((float)get_global_id(0));
    uint old;
#ifdef RELOADS
    do
        old = as_uint(*(volatile global float *)bits);
    while (atomic_cmpxchg(bits, old, as_uint(as_float(old) + term)) != old);
#else
    uint found = *bits;
    do
        old = found, found = atomic_cmpxchg(bits, old, as_uint(term + as_float(old)));
    while (found != old);
#endif
}
