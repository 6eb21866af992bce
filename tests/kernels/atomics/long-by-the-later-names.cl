// The specification has only `atom_add` and its kin for 64 bits, but applications write `atomic_add` too.
//! needs cl_khr_int64_base_atomics cl_khr_int64_extended_atomics
//! may-skip gen clang llvm-spirv ocloc
//! global 40
//! arg wide: ulong[4] = 0xfffffff0
//! arg least: long[1] = 0
//! arg narrow: uint[2] = 0xfffffff0
//! expect wide = 0xfffffff0 + 40, 0xfffffff0 + 80, 0xfffffff0 + (40 << 32), 0xfffffff0 | 0xff << 40
//! expect least = -(39 << 33)
//! expect narrow = 24, 0xfffffff0
kernel void test(global ulong *wide, global long *least, global uint *narrow) {
    long me = get_global_id(0);
    atomic_inc(wide);
    atomic_add(wide + 1, 2);
    ulong expected, found = 0;
    do {
        expected = found;
        found = atomic_cmpxchg(wide + 2, expected, expected + (1ul << 32));
    } while (found != expected);
    atomic_or(wide + 3, 1ul << (40 + me % 8));
    atomic_min(least, -(me << 33));
    atomic_add(narrow, 1);
}
