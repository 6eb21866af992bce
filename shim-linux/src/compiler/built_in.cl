// The built-in kernels. A program instantiates those that it names; docs/programs.md describes their arguments.

// A layout is (offset, row pitch, slice pitch, unused), in bytes.
#define PLACE(T, base, layout)                                                                                         \
    ((global T *)((base) + (layout).x + get_global_id(1) * (layout).y + get_global_id(2) * (layout).z))[get_global_id(0)]

#define COPY_BUFFER(name, T)                                                                                           \
    kernel void name(global const uchar *source, global uchar *target, ulong source_offset, ulong target_offset) {     \
        size_t i = get_global_id(0);                                                                                   \
        ((global T *)(target + target_offset))[i] = ((global const T *)(source + source_offset))[i];                   \
    }

#define COPY_BUFFER_RECT(name, T)                                                                                      \
    kernel void name(global const uchar *source, global uchar *target, ulong4 source_layout, ulong4 target_layout) {   \
        PLACE(T, target, target_layout) = PLACE(const T, source, source_layout);                                       \
    }

#define FILL_BUFFER(name, T)                                                                                           \
    kernel void name(global uchar *target, ulong offset, T pattern) {                                                  \
        ((global T *)(target + offset))[get_global_id(0)] = pattern;                                                   \
    }

#define HERE ((int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0))

// `axes` picks the coordinates that the image type has.
#define COPY_IMAGE(name, image, axes, suffix, color)                                                                   \
    kernel void name(read_only image source, write_only image target, int4 source_origin, int4 target_origin) {        \
        color pixel = read_image##suffix(source, (HERE + source_origin).axes);                                         \
        write_image##suffix(target, (HERE + target_origin).axes, pixel);                                               \
    }

#define FILL_IMAGE(name, image, axes, suffix, color)                                                                   \
    kernel void name(write_only image target, int4 origin, color pixel) {                                              \
        write_image##suffix(target, (HERE + origin).axes, pixel);                                                      \
    }

#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#endif
