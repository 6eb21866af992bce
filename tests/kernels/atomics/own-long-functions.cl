// A program may give the names of the 64-bit atomics that the specification lacks a meaning of its own.
//! global 8
//! arg out: ulong[8] = i
//! expect out = i * 5
static void atomic_add(volatile global ulong *object, ulong factor) { *object *= factor; }

kernel void test(global ulong *out) {
    atomic_add(out + get_global_id(0), 5);
}
