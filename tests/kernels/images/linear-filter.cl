// Filtering a linear ramp gives the ramp. GPUs keep only 8 bits of each weight, which holds quarters exactly.
//! needs images
//! global 12, 4
//! arg ramp: image RGBA FLOAT 4x2 = i / 4 % 4 + 10 * (i / 16)
//! arg out: float[48]
//! expect out within 0.01 = i % 12 * 0.25 + i / 12 * 2.5
constant sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void test(read_only image2d_t ramp, global float *out) {
    int x = get_global_id(0), y = get_global_id(1);
    out[y * 12 + x] = read_imagef(ramp, linear, (float2)(x, y) * 0.25f + 0.5f).y;
}
