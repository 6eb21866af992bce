// OpenCL C 3.1: its macros, and one function of each extension that became part of it, with no pragma.
//! options -cl-std=CL3.1
//! may-skip clang llvm-spirv ocloc
//! global 20
//! local 8
//! arg out: int[20]
//! expect out = 310 + (i >> 1 & 3) + 2 * i + 3 + (i ^ 1) + (i | 1) + 7
#if __OPENCL_C_VERSION__ != CL_VERSION_3_1 || __OPENCL_VERSION__ != 310 || !defined(__opencl_c_subgroups)
#error
#endif

kernel void test(global int *out)
{
    uint i = get_global_id(0);
    int bits = bitfield_extract_unsigned(i, 1, 2);
    int product = dot_4x8packed_uu_uint(0x100 + i, 0x302);
    int neighbour = sub_group_shuffle_xor(i, 1);
    int next = sub_group_shuffle_down(i, 1), rotated = sub_group_rotate(i, 1);
    int odd = i % 2 ? i : next == rotated ? next : -1;
    out[i] = CL_VERSION_3_1 + bits + product + neighbour + odd + sub_group_broadcast((char2)7, 0).y;
}
