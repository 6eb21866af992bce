// Channels that an order lacks read as 0, and alpha as 1, inside the image, at its border and when filtered.
//! needs images
//! global 33, 3
//! arg red: image R UNORM_INT8 32x3 = 255
//! arg pairs: image RG SIGNED_INT16 32x3 = i - 90
//! arg swapped: image BGRA UNORM_INT8 32x3 = 0, 51, 102, 255
//! arg out: float[1584]
//! expect out within 0.001 = i / 16 % 33 < 32, 0, 0, 1, 1, 0, 0, 1,
//!     i / 16 % 33 < 32 ? (i / 16 - i / 528) * 2 - 90 : 0, i / 16 % 33 < 32 ? (i / 16 - i / 528) * 2 - 89 : 0, 0, 1,
//!     i / 16 % 33 < 32 ? 0.4 : 0, i / 16 % 33 < 32 ? 0.2 : 0, 0, i / 16 % 33 < 32
constant sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t smooth = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void test(read_only image2d_t red, read_only image2d_t pairs, read_only image2d_t swapped, global float4 *out)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    out += 4 * (at.y * 33 + at.x);
    out[0] = read_imagef(red, border, at);
    out[1] = read_imagef(red, smooth, convert_float2(at));
    out[2] = convert_float4(read_imagei(pairs, border, at));
    out[3] = read_imagef(swapped, border, at);
}
