// The first and last float of each class, tested against sets of classes. A set's bits are LLVM's.
//! may-skip llvm-spirv ocloc
//! global 20
//! arg out: int[160]
//! arg bits: uint[20] = 0, 1, 0x7fffff, 0x800000, 0x7f7fffff, 0x7f800000, 0x7f800001, 0x7fbfffff, 0x7fc00000, 0x7fffffff,
//!     0x80000000, 0x80000001, 0x807fffff, 0x80800000, 0xff7fffff, 0xff800000, 0xff800001, 0xffbfffff, 0xffc00000, 0xffffffff
//! arg classes: int[20] = 6, 7, 7, 8, 8, 9, 0, 0, 1, 1, 5, 4, 4, 3, 3, 2, 0, 0, 1, 1
//! arg sets: int[8] = 0x100, 0x180, 0x108, 0x2f7, 0x001, 0x022, 0x155, 0x0f0
//! expect out = sets[i % 8] >> classes[i / 8] & 1
kernel void test(global int8 *out, global const float *bits, global const int *classes, global const int *sets)
{
#define IS(set) __builtin_isfpclass(bits[get_global_id(0)], set)
    out[get_global_id(0)] = (int8)(IS(0x100), IS(0x180), IS(0x108), IS(0x2f7), IS(0x001), IS(0x022), IS(0x155), IS(0x0f0));
}
