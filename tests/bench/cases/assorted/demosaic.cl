// Colours from a sensor with red and green in even rows, and green and blue in odd ones. It has a border of one pixel.
__kernel void demosaic(__global ushort4 *out, __global const ushort *raw, int width)
{
    int x = get_global_id(0), y = get_global_id(1), pitch = width + 2;
    __global const ushort *p = raw + (y + 1) * pitch + x + 1;
    int beside = p[-1] + p[1], above = p[-pitch] + p[pitch], own = *p;
    int3 colour;
    if ((x ^ y) & 1)
        colour = (int3)(beside / 2, own, above / 2);
    else
        colour = (int3)(own, (beside + above) / 4, (p[-pitch - 1] + p[-pitch + 1] + p[pitch - 1] + p[pitch + 1]) / 4);
    out[y * width + x] = convert_ushort4((int4)(y & 1 ? colour.zyx : colour, 0));
}
