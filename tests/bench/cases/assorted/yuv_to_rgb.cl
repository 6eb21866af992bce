// A frame in NV12, whose colour has half the resolution, to RGBA.
__kernel void yuv_to_rgb(__global uchar4 *out, __global const uchar *luma, __global const uchar *chroma, int width)
{
    int x = get_global_id(0), y = get_global_id(1), pair = y / 2 * width + (x & ~1);
    int light = 298 * (luma[y * width + x] - 16) + 128, u = chroma[pair] - 128, v = chroma[pair + 1] - 128;
    int4 colour = (int4)(light + 409 * v, light - 100 * u - 208 * v, light + 516 * u, 255 << 8);
    out[y * width + x] = convert_uchar4_sat(colour >> 8);
}
