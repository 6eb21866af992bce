// Each work-item reads at the centre of pixel `id - 8` of a row of four.
//! needs images
//! global 20
//! arg row: image RGBA SIGNED_INT32 4x1 = i / 4 + 1
//! arg out: int[80]
//! expect out = min(max(i / 4 - 8, 0), 3) + 1, i / 4 >= 8 && i / 4 < 12 ? i / 4 - 7 : 0, i / 4 % 4 + 1,
//!     i / 4 % 8 < 4 ? i / 4 % 8 + 1 : 8 - i / 4 % 8
constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t repeat = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
constant sampler_t mirror = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST;

kernel void test(read_only image2d_t row, global int4 *out) {
    int2 pixel = (int2)((int)get_global_id(0) - 8, 0);
    float2 centre = (float2)((pixel.x + 0.5f) / 4, 0.5f);
    out[get_global_id(0)] = (int4)(read_imagei(row, edge, pixel).x, read_imagei(row, border, pixel).x,
                                   read_imagei(row, repeat, centre).x, read_imagei(row, mirror, centre).x);
}
