// The functions of cl_intel_subgroups and of its char, short and long variants.
#pragma clang system_header

#define __DECLARE(result, name, ...) result __attribute__((overloadable, convergent)) intel_sub_group_##name(__VA_ARGS__);

#define __SHUFFLES(type)                             \
    __DECLARE(type, shuffle, type, uint)             \
    __DECLARE(type, shuffle_xor, type, uint)         \
    __DECLARE(type, shuffle_down, type, type, uint)  \
    __DECLARE(type, shuffle_up, type, type, uint)
#define __SHUFFLES_OF_ALL_WIDTHS(type) \
    __SHUFFLES(type) __SHUFFLES(type##2) __SHUFFLES(type##3) __SHUFFLES(type##4) __SHUFFLES(type##8) __SHUFFLES(type##16)

#define __COLLECTIVE(type, operation)                      \
    __DECLARE(type, reduce_##operation, type)              \
    __DECLARE(type, scan_inclusive_##operation, type)      \
    __DECLARE(type, scan_exclusive_##operation, type)
#define __BROADCAST(type) __DECLARE(type, broadcast, type, uint)
#define __NARROW_FUNCTIONS(type)                                                                                  \
    __SHUFFLES_OF_ALL_WIDTHS(type) __COLLECTIVE(type, add) __COLLECTIVE(type, min) __COLLECTIVE(type, max)        \
    __BROADCAST(type) __BROADCAST(type##2) __BROADCAST(type##3) __BROADCAST(type##4) __BROADCAST(type##8)

#ifdef __opencl_c_read_write_images
#define __READ_WRITE_BLOCK(type, suffix)                              \
    __DECLARE(type, block_read##suffix, __read_write image2d_t, int2) \
    __DECLARE(void, block_write##suffix, __read_write image2d_t, int2, type)
#else
#define __READ_WRITE_BLOCK(type, suffix)
#endif
#define __BLOCK(element, type, suffix)                                       \
    __DECLARE(type, block_read##suffix, const __global element *)            \
    __DECLARE(void, block_write##suffix, __global element *, type)           \
    __DECLARE(type, block_read##suffix, __read_only image2d_t, int2)         \
    __DECLARE(void, block_write##suffix, __write_only image2d_t, int2, type) \
    __READ_WRITE_BLOCK(type, suffix)
#define __BLOCKS(element, suffix)                                                \
    __BLOCK(element, element, suffix) __BLOCK(element, element##2, suffix##2)    \
    __BLOCK(element, element##4, suffix##4) __BLOCK(element, element##8, suffix##8)

#ifdef cl_intel_subgroups
__SHUFFLES_OF_ALL_WIDTHS(int)
__SHUFFLES_OF_ALL_WIDTHS(uint)
__SHUFFLES_OF_ALL_WIDTHS(float)
__SHUFFLES(long)
__SHUFFLES(ulong)
__BLOCKS(uint, )
#ifdef cl_khr_fp64
__SHUFFLES(double)
#endif
#ifdef cl_khr_fp16
__SHUFFLES(half)
#endif
#endif

#if defined(cl_intel_subgroups_char) || defined(cl_intel_subgroups_short) || defined(cl_intel_subgroups_long)
__BLOCKS(uint, _ui)
#endif

#ifdef cl_intel_subgroups_char
__NARROW_FUNCTIONS(char)
__NARROW_FUNCTIONS(uchar)
__BLOCKS(uchar, _uc)
__BLOCK(uchar, uchar16, _uc16)
#endif

#ifdef cl_intel_subgroups_short
__NARROW_FUNCTIONS(short)
__NARROW_FUNCTIONS(ushort)
__BLOCKS(ushort, _us)
__BLOCK(ushort, ushort16, _us16)
#endif

#ifdef cl_intel_subgroups_long
__BLOCKS(ulong, _ul)
#endif

#undef __DECLARE
#undef __SHUFFLES
#undef __SHUFFLES_OF_ALL_WIDTHS
#undef __COLLECTIVE
#undef __BROADCAST
#undef __NARROW_FUNCTIONS
#undef __READ_WRITE_BLOCK
#undef __BLOCK
#undef __BLOCKS
