// The usual compare-and-swap loop for adding floats is the GPU's own addition, but for terms that it might flush.
// RUN:
// CHECK-DAG: {{(atom|red).*add.f32}}
// CHECK-DAG: cas.b32
// RUN-FLUSH: -- -cl-denorms-are-zero
// FLUSH-NOT: cas.b32
// FLUSH: {{(atom|red).*add.f32}}
// FLUSH-NOT: cas.b32
kernel void k(volatile global uint *bits, float term)
{
    uint old, found = *bits;
    do
        old = found, found = atomic_cmpxchg(bits, old, as_uint(term + as_float(old)));
    while (found != old);
}
