// A 3 x 3 filter that reads an image pixel by pixel.
__constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

__kernel void sharpen(__global uchar4 *out, __read_only image2d_t image)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0.0f;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += (dx || dy ? -0.125f : 2.0f) * read_imagef(image, nearest, at + (int2)(dx, dy));
    out[at.y * get_global_size(0) + at.x] = convert_uchar4_sat_rte(sum * 255.0f);
}
