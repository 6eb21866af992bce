// Reading and sampling images in software.

#include "image.h"

#define ADDRESS_MODES (CLK_ADDRESS_CLAMP_TO_EDGE | CLK_ADDRESS_CLAMP | CLK_ADDRESS_MIRRORED_REPEAT)

// A pixel's bytes, followed by zeros. This works for every image, and is written for size.
HELPER uint4 fetch_anywhere(image picture, struct place at)
{
    uint bytes = descriptor_pixel_size(picture);
    global uchar *start = address_of(picture, at);
    if (bytes < 4)
        return (uint4)(bytes == 1 ? *start : *(global ushort *)start, 0, 0, 0);
    uint4 raw = 0;
    for (uint word = bytes / 4; word-- > 0;)
        raw = (uint4)(((global uint *)start)[word], raw.xyz);
    return raw;
}

// Each size has its own load, so that neighbouring work-items are seen to read neighbouring pixels.
HELPER uint4 fetch_quickly(image picture, struct place at)
{
    uint bytes = descriptor_pixel_size(picture);
    if (bytes == 4)
        return (uint4)(*(global uint *)compact_address(picture, at, 4), 0, 0, 0);
    if (bytes == 16)
        return vload4(0, (global uint *)compact_address(picture, at, 16));
    if (bytes == 8)
        return (uint4)(vload2(0, (global uint *)compact_address(picture, at, 8)), 0, 0);
    if (bytes == 2)
        return (uint4)(*(global ushort *)compact_address(picture, at, 2), 0, 0, 0);
    return (uint4)(*compact_address(picture, at, 1), 0, 0, 0);
}

// Channels of 8 or 16 bits, each at the top of a word.
HELPER uint4 raised_bytes(uint4 raw) { return raw.xxxx << (uint4)(24, 16, 8, 0); }
HELPER uint4 raised_shorts(uint4 raw) { return raw.xxyy << (uint4)(16, 0, 16, 0); }

HELPER float from_srgb(float encoded)
{
    float base = muladd(encoded - 1, 1 / 1.055f, 1), root = sqrt(base);
    float curve = base * base * muladd(root - 1, srgb_decode_polynomial(root), 1);
    return encoded <= 0.04045f ? encoded * (1 / 12.92f) : curve;
}

// The channels in the order in which they are stored. The last argument only chooses the overload.
HELPER float4 decode(image picture, uint4 raw, float kind)
{
    uint type = descriptor_channel_type(picture);
    if (type == CLK_FLOAT)
        return as_float4(raw);
    if (type == CLK_HALF_FLOAT)
        return __builtin_convertvector(as_half4(__builtin_convertvector(raised_shorts(raw) >> 16, ushort4)), float4);
    if (type == CLK_UNORM_INT16)
        return to_float4(as_int4(raised_shorts(raw) >> 16)) * (1.0f / USHRT_MAX);
    if (type == CLK_SNORM_INT8 | type == CLK_SNORM_INT16) {
        bool is_byte = type == CLK_SNORM_INT8;
        int4 value = as_int4(is_byte ? raised_bytes(raw) : raised_shorts(raw)) >> (is_byte ? 24 : 16);
        float4 scaled = to_float4(value) * (is_byte ? 1.0f / CHAR_MAX : 1.0f / SHRT_MAX);
        return scaled < -1 ? -1 : scaled;
    }
    struct fields fields = fields_of(type);
    float4 value = to_float4(as_int4(raw.xxxx >> fields.shift & fields.most)) * fields.step;
    if (unlikely(is_srgb(picture)))
        value.xyz = (float3)(from_srgb(value.x), from_srgb(value.y), from_srgb(value.z));
    return value;
}

HELPER int4 decode(image picture, uint4 raw, int kind)
{
    uint type = descriptor_channel_type(picture);
    return type == CLK_SIGNED_INT8    ? as_int4(raised_bytes(raw)) >> 24
           : type == CLK_SIGNED_INT16 ? as_int4(raised_shorts(raw)) >> 16
                                      : as_int4(raw);
}

HELPER uint4 decode(image picture, uint4 raw, uint kind)
{
    uint type = descriptor_channel_type(picture);
    return type == CLK_UNSIGNED_INT8    ? raised_bytes(raw) >> 24
           : type == CLK_UNSIGNED_INT16 ? raised_shorts(raw) >> 16
                                        : raw;
}

HELPER float4 fetch_texel(uint texels, int index, float kind) { return fetch_floats(texels, index); }
HELPER int4 fetch_texel(uint texels, int index, int kind) { return fetch_integers(texels, index); }
HELPER uint4 fetch_texel(uint texels, int index, uint kind) { return as_uint4(fetch_integers(texels, index)); }

HELPER int texel_index(image picture, struct place at)
{
    uint shift = ctz(descriptor_pixel_size(picture));
    return at.column + at.row * (int)(descriptor_row_pitch(picture) >> shift) +
           at.slice * (int)(descriptor_slice_pitch(picture) >> shift);
}

// Which channels a texture has, as a mask.
HELPER int4 texture_channels(image picture)
{
    uint order = descriptor_channel_order(picture);
    int second = order == CLK_R | order == CLK_DEPTH ? 0 : -1, others = order == CLK_RG ? 0 : second;
    return (int4)(-1, second, others, others);
}

// Stored channels as red, green, blue and alpha. Channels of zero give each order's border colour.
#define AS_RGBA(colour)                                         \
    HELPER colour as_rgba(image picture, colour stored)         \
    {                                                           \
        uint order = descriptor_channel_order(picture);         \
        /* With no branch, so that fetches overlap. */          \
        if (descriptor_texels(picture)) {                       \
            if (!texture_channels(picture).w)                   \
                stored.w = 1;                                   \
            return order == CLK_BGRA ? stored.zyxw : stored;    \
        }                                                       \
        if (order == CLK_RGBA | order == CLK_sRGBA)             \
            return stored;                                      \
        switch (order) {                                        \
        case CLK_BGRA:                                          \
        case CLK_sBGRA: return stored.zyxw;                     \
        case CLK_ARGB: return stored.yzwx;                      \
        case CLK_ABGR: return stored.wzyx;                      \
        case CLK_A: return (colour)(0, 0, 0, stored.x);         \
        case CLK_RA: return (colour)(stored.x, 0, 0, stored.y); \
        case CLK_INTENSITY: return stored.xxxx;                 \
        case CLK_LUMINANCE: return (colour)(stored.xxx, 1);     \
        default: return (colour)(stored.xyz, 1);                \
        }                                                       \
    }

AS_RGBA(float4)
AS_RGBA(int4)
AS_RGBA(uint4)

HELPER int nearest_inside(int index, int size)
{
    return __builtin_elementwise_max(__builtin_elementwise_min(index, size - 1), 0);
}

// Reads never leave the image, whatever the sampler.
HELPER struct place nearest_inside(struct place at, struct place size)
{
    return (struct place){nearest_inside(at.column, size.column), nearest_inside(at.row, size.row),
                          nearest_inside(at.slice, size.slice)};
}

// The stored channels at `at`. Outside the image, that is the border or the nearest pixel; a layer is always the nearest.
#define PIXEL_OR_BORDER(type)                                                                                      \
    HELPER type##4 pixel_or_border(image picture, struct place size, struct place at, uint is_array, uint sampler, \
                                   type kind)                                                                      \
    {                                                                                                              \
        struct place inside = nearest_inside(at, size);                                                            \
        bool is_outside =                                                                                          \
            at.column != inside.column | at.row != inside.row | (!is_array & at.slice != inside.slice);            \
        bool is_border = (sampler & ADDRESS_MODES) == CLK_ADDRESS_CLAMP & is_outside;                              \
        if (descriptor_texels(picture)) {                                                                          \
            type##4 stored = fetch_texel(descriptor_texels(picture), texel_index(picture, inside), kind);          \
            return as_##type##4(as_int4(stored) & (is_border ? 0 : texture_channels(picture)));                    \
        }                                                                                                          \
        uint4 raw = is_compact(picture) ? fetch_quickly(picture, inside) : fetch_anywhere(picture, inside);        \
        return decode(picture, is_border ? 0 : raw, kind);                                                         \
    }

PIXEL_OR_BORDER(float)
PIXEL_OR_BORDER(int)
PIXEL_OR_BORDER(uint)

// The two pixels along one axis that a coordinate lies between, and how much the second counts.
struct span {
    int first, second;
    float weight;
};

// The first pixel is the nearest one, unless `is_linear`.
HELPER struct span span_at(float coordinate, int size, uint sampler, bool is_linear)
{
    uint mode = sampler & ADDRESS_MODES;
    if (sampler & CLK_NORMALIZED_COORDS_TRUE) {
        if (mode == CLK_ADDRESS_REPEAT)
            coordinate -= floor(coordinate);
        else if (mode == CLK_ADDRESS_MIRRORED_REPEAT)
            coordinate = fabs(coordinate - 2 * rint(0.5f * coordinate));
        coordinate *= size;
    }
    coordinate -= is_linear ? 0.5f : 0;
    // Any far or NaN coordinate becomes one that is outside the image and fits an int.
    coordinate = coordinate > -2 ? at_most(coordinate, 0x1p30f) : -2;
    float whole = floor(coordinate);
    struct span span = {(int)whole, (int)whole + 1, coordinate - whole};
    if (mode == CLK_ADDRESS_REPEAT) {
        span.first = span.first < 0 ? size - 1 : span.first < size ? span.first : 0;
        span.second = span.second < size ? span.second : 0;
    }
    return span;
}

struct box {
    struct span column, row, slice;
};

HELPER struct box box_at(float4 position, struct place size, uint dimensions, uint is_array, uint sampler,
                         bool is_linear)
{
    struct box box = {span_at(position.x, size.column, sampler, is_linear)};
    if (dimensions > 1)
        box.row = span_at(position.y, size.row, sampler, is_linear);
    if (dimensions > 2)
        box.slice = span_at(position.z, size.slice, sampler, is_linear);
    if (is_array)
        box.slice.first = convert_int_sat_rte(dimensions == 1 ? position.y : position.z);
    return box;
}

// Bits 0, 1 and 2 of a corner choose the second column, row and slice.
HELPER struct place corner_of(struct box box, uint corner)
{
    return (struct place){corner & 1 ? box.column.second : box.column.first,
                          corner & 2 ? box.row.second : box.row.first, corner & 4 ? box.slice.second : box.slice.first};
}

HELPER float share(struct span span, bool is_second) { return is_second ? span.weight : 1 - span.weight; }

HELPER float weight_of(struct box box, uint corner, uint dimensions)
{
    float weight = share(box.column, corner & 1) * share(box.row, corner & 2);
    return dimensions > 2 ? weight * share(box.slice, corner & 4) : weight;
}

HELPER float4 add_weighted(float4 sum, float4 colour, float weight)
{
#pragma OPENCL FP_CONTRACT ON
    return colour * weight + sum;
}

// Bilinear filtering of four bytes a pixel. Channels are masked where they lie, and scaled once at the end.
HELPER float4 filter_bytes(image picture, struct place size, struct box box, uint sampler)
{
    float4 sum = -0.0f;
#pragma unroll
    for (uint corner = 0; corner < 4; corner++) {
        struct place at = corner_of(box, corner), inside = nearest_inside(at, size);
        uint pixel = *(global uint *)compact_address(picture, inside, 4);
        if ((sampler & ADDRESS_MODES) == CLK_ADDRESS_CLAMP)
            pixel = at.column == inside.column & at.row == inside.row ? pixel : 0;
        int4 channels = (int4)(pixel & 0xff, pixel & 0xff00, pixel & 0xff0000, pixel >> 24);
        sum = add_weighted(sum, to_float4(channels), weight_of(box, corner, 2));
    }
    return sum * ((float4)(1, 0x1p-8f, 0x1p-16f, 1) / UCHAR_MAX);
}

HELPER float4 add_corner(float4 sum, image picture, struct place size, struct box box, uint corner, uint dimensions,
                         uint is_array, uint sampler)
{
    float4 stored = pixel_or_border(picture, size, corner_of(box, corner), is_array, sampler, 0.0f);
    return add_weighted(sum, stored, weight_of(box, corner, dimensions));
}

HELPER float4 filter(image picture, struct place size, struct box box, uint dimensions, uint is_array, uint sampler)
{
    bool is_bytes = descriptor_channel_type(picture) == CLK_UNORM_INT8 & !is_srgb(picture);
    if (dimensions == 2 && !descriptor_texels(picture) &&
        (is_bytes & descriptor_pixel_size(picture) == 4 & is_compact(picture)))
        return filter_bytes(picture, size, box, sampler);
    float4 sum = -0.0f;
    // Each corner is short then, and neighbours share most of their work.
    if (dimensions < 3 && has_known_format(picture) && !is_srgb(picture)) {
#pragma unroll
        for (uint corner = 0; corner < 4; corner++)
            if (corner < 1u << dimensions)
                sum = add_corner(sum, picture, size, box, corner, dimensions, is_array, sampler);
        return sum;
    }
    for (uint corner = 0; corner < 1u << dimensions; corner++)
        sum = add_corner(sum, picture, size, box, corner, dimensions, is_array, sampler);
    return sum;
}

#define NEAREST_READS(type)                                                                                            \
    HELPER type##4 read_at(image picture, uint dimensions, uint is_array, uint sampler, struct place at, type kind)    \
    {                                                                                                                  \
        struct place size = size_of(picture, dimensions, is_array);                                                    \
        return as_rgba(picture, pixel_or_border(picture, size, at, is_array, sampler, kind));                          \
    }                                                                                                                  \
                                                                                                                       \
    type##4 OVERLOAD sample_pixel(image picture, uint dimensions, uint is_array, uint sampler, int4 position,          \
                                  type kind)                                                                           \
    {                                                                                                                  \
        return read_at(picture, dimensions, is_array, sampler, place_of(position, dimensions, is_array), kind);        \
    }                                                                                                                  \
                                                                                                                       \
    type##4 OVERLOAD read_pixel(image picture, uint dimensions, uint is_array, int4 position, type kind)               \
    {                                                                                                                  \
        return sample_pixel(picture, dimensions, is_array, CLK_ADDRESS_NONE, position, kind);                          \
    }

NEAREST_READS(float)
NEAREST_READS(int)
NEAREST_READS(uint)

// Integer images cannot be filtered.
#define NEAREST_SAMPLE(type)                                                                                    \
    type##4 OVERLOAD sample_pixel(image picture, uint dimensions, uint is_array, uint sampler, float4 position, \
                                  type kind)                                                                    \
    {                                                                                                           \
        struct box box =                                                                                        \
            box_at(position, size_of(picture, dimensions, is_array), dimensions, is_array, sampler, false);     \
        return read_at(picture, dimensions, is_array, sampler, corner_of(box, 0), kind);                        \
    }

NEAREST_SAMPLE(int)
NEAREST_SAMPLE(uint)

float4 OVERLOAD sample_pixel(image picture, uint dimensions, uint is_array, uint sampler, float4 position, float kind)
{
    bool is_linear = sampler & CLK_FILTER_LINEAR;
    struct place size = size_of(picture, dimensions, is_array);
    if (dimensions == 2 && is_linear && (sampler & ADDRESS_MODES) <= CLK_ADDRESS_CLAMP_TO_EDGE &&
        descriptor_texture(picture)) {
        float2 at = sampler & CLK_NORMALIZED_COORDS_TRUE ? position.xy * (float2)(size.column, size.row) : position.xy;
        float4 stored = filter_texture(descriptor_texture(picture), at.x, at.y);
        return as_rgba(picture, as_float4(as_int4(stored) & texture_channels(picture)));
    }
    struct box box = box_at(position, size, dimensions, is_array, sampler, is_linear);
    if (is_linear)
        return as_rgba(picture, filter(picture, size, box, dimensions, is_array, sampler));
    return read_at(picture, dimensions, is_array, sampler, corner_of(box, 0), kind);
}

// cl_intel_subgroups: `corner.x` counts bytes. Past an edge, the edge's pixels repeat.
ulong OVERLOAD read_block_element(image picture, int2 corner, uint row, uint bytes)
{
    int pixel_size = descriptor_pixel_size(picture), start = corner.x + bytes * get_sub_group_local_id();
    struct place size = size_of(picture, 2, false);
    ulong element = 0;
    for (int index = bytes - 1; index >= 0; index--) {
        int byte = start + index;
        struct place at = {byte >> ctz(pixel_size), corner.y + row};
        element = element << 8 | address_of(picture, nearest_inside(at, size))[byte & (pixel_size - 1)];
    }
    return element;
}
