// Packed RGB bytes through a look-up table, to RGBA.
__kernel void tone_curve(__global uchar4 *out, __global const uchar *rgb, __constant uchar *curve)
{
    size_t i = get_global_id(0);
    out[i] = (uchar4)(curve[rgb[3 * i]], curve[rgb[3 * i + 1]], curve[rgb[3 * i + 2]], 255);
}
