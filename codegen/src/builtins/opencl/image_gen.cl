// Images through the sampler and the typed messages of Intel GPUs, which convert formats and filter by themselves.
//
// The back end turns each primitive into one message. `count` says how many coordinates it carries.

#include "image.h"

#define QUERY __attribute__((const))
#define READ __attribute__((pure))

int QUERY __cruller_image_width(image picture);
int QUERY __cruller_image_height(image picture);
int QUERY __cruller_image_depth(image picture);
int QUERY __cruller_image_layers(image picture);
uint QUERY __cruller_image_channel_order(image picture);
uint QUERY __cruller_image_channel_type(image picture);
uint4 QUERY __cruller_image_sample(image picture, uint count, float4 position, uint sampler);
uint4 READ __cruller_image_load(image picture, uint count, int4 position);
void __cruller_image_store(image picture, uint count, int4 position, uint4 colour);

int PURE descriptor_width(image picture) { return __cruller_image_width(picture); }
int PURE descriptor_height(image picture) { return __cruller_image_height(picture); }
int PURE descriptor_depth(image picture) { return __cruller_image_depth(picture); }
int PURE descriptor_layers(image picture) { return __cruller_image_layers(picture); }
uint PURE descriptor_channel_order(image picture) { return __cruller_image_channel_order(picture); }
uint PURE descriptor_channel_type(image picture) { return __cruller_image_channel_type(picture); }

HELPER uint4 sample(image picture, uint dimensions, uint is_array, uint sampler, float4 position)
{
    // The sampler rounds coordinates to fixed point first, which would move one just below 0 inside the border.
    uint modes = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_ADDRESS_CLAMP | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;
    if ((sampler & modes) == CLK_ADDRESS_CLAMP)
        position = position < 0 ? -1 : position;
    return __cruller_image_sample(picture, dimensions + is_array, position, sampler);
}

#define ACCESSES(type)                                                                                              \
    type##4 OVERLOAD sample_pixel(image picture, uint dimensions, uint is_array, uint sampler, float4 position, type kind) \
    {                                                                                                               \
        return as_##type##4(sample(picture, dimensions, is_array, sampler, position));                              \
    }                                                                                                               \
                                                                                                                    \
    type##4 OVERLOAD sample_pixel(image picture, uint dimensions, uint is_array, uint sampler, int4 position, type kind) \
    {                                                                                                               \
        return as_##type##4(__cruller_image_sample(picture, dimensions + is_array, to_float4(position), sampler));  \
    }                                                                                                               \
                                                                                                                    \
    type##4 OVERLOAD read_pixel(image picture, uint dimensions, uint is_array, int4 position, type kind)            \
    {                                                                                                               \
        return as_##type##4(__cruller_image_load(picture, dimensions + is_array, position));                        \
    }                                                                                                               \
                                                                                                                    \
    void OVERLOAD write_pixel(image picture, uint dimensions, uint is_array, int4 position, type##4 colour)         \
    {                                                                                                               \
        __cruller_image_store(picture, dimensions + is_array, position, as_uint4(colour));                          \
    }

ACCESSES(float)
ACCESSES(int)
ACCESSES(uint)
