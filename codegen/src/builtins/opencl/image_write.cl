// Writing images in software. A write outside the image is dropped.

#include "image.h"

// Red, green, blue and alpha in the order in which they are stored.
HELPER uint4 as_stored(image picture, uint4 colour)
{
    switch (descriptor_channel_order(picture)) {
    case CLK_BGRA:
    case CLK_sBGRA: return colour.zyxw;
    case CLK_ARGB: return colour.wxyz;
    case CLK_ABGR: return colour.wzyx;
    case CLK_A: return colour.wwww;
    case CLK_RA: return colour.xwww;
    default: return colour;
    }
}

HELPER uint4 pack_fields(uint4 channels, struct fields fields)
{
    uint4 placed = (channels & fields.most) << fields.shift;
    return placed.x | placed.y | placed.z | placed.w;
}

HELPER uint4 pack_bytes(uint4 channels) { return pack_fields(channels, fields_of(CLK_UNORM_INT8)); }

HELPER uint4 pack_shorts(uint4 channels) { return (channels.xzxz & 0xffff) | channels.ywyw << 16; }

// The nearest integer to colour * most, within [least, most]. NaN gives 0.
HELPER uint4 quantise(float4 colour, float least, float4 most)
{
    float4 scaled = least == 0 ? colour * most : colour == colour ? colour * most : 0;
    scaled = scaled > least ? scaled : least;
    return as_uint4((scaled < most ? scaled : most) + ROUNDER) - as_uint(ROUNDER);
}

HELPER float to_srgb(float linear)
{
    float curve = muladd(srgb_encode_polynomial(sqrt(sqrt(at_most(linear, 1)))), 1.055f, -0.055f);
    return linear < 0.0031308f ? 12.92f * linear : curve;
}

// A pixel's bytes, from its channels in stored order. The last argument only chooses the overload.
HELPER uint4 encode(image picture, uint4 stored, float kind)
{
    uint type = descriptor_channel_type(picture);
    float4 colour = as_float4(stored);
    if (type == CLK_FLOAT)
        return stored;
    if (type == CLK_HALF_FLOAT)
        return pack_shorts(__builtin_convertvector(as_ushort4(__builtin_convertvector(colour, half4)), uint4));
    if (unlikely(is_srgb(picture)))
        colour.xyz = (float3)(to_srgb(colour.x), to_srgb(colour.y), to_srgb(colour.z));

    struct fields fields = fields_of(type);
    bool is_short = type == CLK_UNORM_INT16 | type == CLK_SNORM_INT16;
    float least = type == CLK_SNORM_INT8 ? CHAR_MIN : type == CLK_SNORM_INT16 ? SHRT_MIN : 0;
    float4 most = least < 0 ? -1 - least : is_short ? USHRT_MAX : to_float4(as_int4(fields.most));
    uint4 channels = quantise(colour, least, most);
    return is_short ? pack_shorts(channels) : pack_fields(channels, fields);
}

HELPER uint4 encode(image picture, uint4 stored, int kind)
{
    uint type = descriptor_channel_type(picture);
    if (type == CLK_SIGNED_INT8)
        return pack_bytes(as_uint4(clamp(as_int4(stored), CHAR_MIN, CHAR_MAX)));
    return type == CLK_SIGNED_INT16 ? pack_shorts(as_uint4(clamp(as_int4(stored), SHRT_MIN, SHRT_MAX))) : stored;
}

HELPER uint4 encode(image picture, uint4 stored, uint kind)
{
    uint type = descriptor_channel_type(picture);
    if (type == CLK_UNSIGNED_INT8)
        return pack_bytes(min(stored, (uint)UCHAR_MAX));
    return type == CLK_UNSIGNED_INT16 ? pack_shorts(min(stored, (uint)USHRT_MAX)) : stored;
}

// Each size has its own store, so that neighbouring work-items are seen to write neighbouring pixels.
HELPER void store(image picture, struct place at, uint4 raw)
{
    global uchar *row =
        descriptor_data(picture) + at.row * descriptor_row_pitch(picture) + at.slice * descriptor_slice_pitch(picture);
    switch (descriptor_pixel_size(picture)) {
    case 1: row[at.column] = raw.x; break;
    case 2: ((global ushort *)row)[at.column] = raw.x; break;
    case 4: ((global uint *)row)[at.column] = raw.x; break;
    case 8: vstore2(raw.xy, at.column, (global uint *)row); break;
    default: vstore4(raw, at.column, (global uint *)row); break;
    }
}

#define WRITE_PIXEL(type)                                                                                   \
    void OVERLOAD write_pixel(image picture, uint dimensions, uint is_array, int4 position, type##4 colour) \
    {                                                                                                       \
        struct place at = place_of(position, dimensions, is_array);                                         \
        if (is_inside(at, size_of(picture, dimensions, is_array)))                                          \
            store(picture, at, encode(picture, as_stored(picture, as_uint4(colour)), (type)0));             \
    }

WRITE_PIXEL(float)
WRITE_PIXEL(int)
WRITE_PIXEL(uint)

// cl_intel_subgroups: `corner.x` counts bytes.
void OVERLOAD write_block_element(image picture, int2 corner, uint row, uint bytes, ulong element)
{
    int pixel_size = descriptor_pixel_size(picture), start = corner.x + bytes * get_sub_group_local_id();
    for (int byte = start; byte < start + (int)bytes; byte++, element >>= 8) {
        struct place at = {byte >> ctz(pixel_size), corner.y + row};
        if (is_inside(at, size_of(picture, 2, false)))
            address_of(picture, at)[byte & (pixel_size - 1)] = element;
    }
}
