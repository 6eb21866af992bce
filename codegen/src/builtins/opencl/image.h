// Images in linear memory. Formats are the same for all lanes, so the branches on them are cheap.
//
// image.rs calls read_pixel, sample_pixel and write_pixel with the image, its dimensions and whether it is an array.
// Those two are constants once inlined. A position has four components, with an array's layer after the coordinates.

#pragma once
#include "real.h"

typedef global void *image;

// The fields of abi::ImageDescriptor.
global uchar *PURE descriptor_data(image);
ulong PURE descriptor_row_pitch(image);
ulong PURE descriptor_slice_pitch(image);
int PURE descriptor_width(image);
int PURE descriptor_height(image);
int PURE descriptor_depth(image);
int PURE descriptor_layers(image);
uint PURE descriptor_channel_order(image);
uint PURE descriptor_channel_type(image);
uint PURE descriptor_pixel_size(image);
uint PURE descriptor_texture(image);

// The stored channels at unnormalised coordinates, as a texture unit filters them and clamps to the edge.
float4 PURE filter_texture(uint texture, float x, float y);

// A texture that has all of the pixels in one row, or 0. With one, the order is R, DEPTH, RG, RGBA or BGRA.
uint PURE descriptor_texels(image);
// The stored channels of a pixel in that row, converted. Those that the order lacks may be anything.
float4 PURE fetch_floats(uint texels, int index);
int4 PURE fetch_integers(uint texels, int index);

// A pixel's place. An array's layer is its slice.
struct place {
    int column, row, slice;
};

HELPER struct place place_of(int4 position, uint dimensions, uint is_array)
{
    int slice = dimensions == 1 ? position.y : position.z;
    return (struct place){position.x, dimensions > 1 ? position.y : 0, dimensions == 3 | is_array ? slice : 0};
}

HELPER struct place size_of(image picture, uint dimensions, uint is_array)
{
    int slices = is_array ? descriptor_layers(picture) : dimensions == 3 ? descriptor_depth(picture) : 1;
    return (struct place){descriptor_width(picture), dimensions > 1 ? descriptor_height(picture) : 1, slices};
}

HELPER global uchar *address_of(image picture, struct place at)
{
    ulong row = (uint)at.row * descriptor_row_pitch(picture) + (uint)at.slice * descriptor_slice_pitch(picture);
    return descriptor_data(picture) + row + (ulong)(uint)at.column * descriptor_pixel_size(picture);
}

HELPER bool is_inside(struct place at, struct place size)
{
    return (uint)at.column < (uint)size.column & (uint)at.row < (uint)size.row & (uint)at.slice < (uint)size.slice;
}

// Whether an int can hold every offset, which lets a vector unit gather twice as many pixels at once.
uint PURE is_compact(image picture);
// Whether this code is made for one format, so that the tests for all others fold away.
uint PURE has_known_format(image picture);

HELPER global uchar *compact_address(image picture, struct place at, int pixel_size)
{
    int row = at.row * (int)descriptor_row_pitch(picture) + at.slice * (int)descriptor_slice_pitch(picture);
    return descriptor_data(picture) + (row + at.column * pixel_size);
}

HELPER bool is_srgb(image picture)
{
    return descriptor_channel_order(picture) == CLK_sRGBA | descriptor_channel_order(picture) == CLK_sBGRA;
}

#define to_float4(x) __builtin_convertvector((int4)(x), float4)

// Where the channels of a normalised format of up to 32 bits are, their greatest values, and what 1 is worth in each.
struct fields {
    uint4 shift, most;
    float4 step;
};

HELPER struct fields fields_at(uint4 shift, uint4 most)
{
    return (struct fields){shift, most, most == 0 ? 0 : 1 / to_float4(as_int4(most))};
}

HELPER struct fields fields_of(uint type)
{
    switch (type) {
    case CLK_UNORM_SHORT_565: return fields_at((uint4)(11, 5, 0, 0), (uint4)(31, 63, 31, 0));
    case CLK_UNORM_SHORT_555: return fields_at((uint4)(10, 5, 0, 0), (uint4)(31, 31, 31, 0));
    case CLK_UNORM_INT_101010: return fields_at((uint4)(20, 10, 0, 0), (uint4)(1023, 1023, 1023, 0));
    case CLK_UNORM_INT_101010_2: return fields_at((uint4)(22, 12, 2, 0), (uint4)(1023, 1023, 1023, 3));
    default: return fields_at((uint4)(0, 8, 16, 24), (uint4)255);
    }
}
