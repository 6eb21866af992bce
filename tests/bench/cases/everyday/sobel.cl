// Edge strength of a byte image, with clamped borders.
int pixel(__global const uchar *image, int x, int y, int width, int height)
{
    return image[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
}

__kernel void sobel(__global uchar *out, __global const uchar *in, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    int across = 0, down = 0;
    for (int k = -1; k <= 1; k++) {
        int weight = 2 - abs(k);
        across += weight * (pixel(in, x + 1, y + k, width, height) - pixel(in, x - 1, y + k, width, height));
        down += weight * (pixel(in, x + k, y + 1, width, height) - pixel(in, x + k, y - 1, width, height));
    }
    out[y * width + x] = convert_uchar_sat(abs(across) + abs(down));
}
