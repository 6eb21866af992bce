// `uchar4` and `short2` through local memory, divergent loops and selections, beside their single elements.
//! global 96
//! local 48
//! arg pixels: uchar[384] = i * 29 + 3
//! arg pairs: short[192] = i * 1237 - 30000
//! arg sums: int[96]
//! expect pixels = fold(k, i / 4 % 5, v, pixels[i], min(max(v, pixels[i / 192 * 192 + (i + 4 * k + 4) % 192]) + 1, 255))
//! expect pairs = i / 2 % 3 ? max(pairs[i] - 9000, -32768) : pairs[i] >> 2
//! expect sums = min(pixels[4 * i + 1], 100) + min(pixels[4 * i + 3], 100)
kernel void test(global uchar4 *pixels, global short2 *pairs, global int *sums)
{
    local uchar4 tile[48];
    int i = get_global_id(0), own = get_local_id(0);
    uchar4 pixel = tile[own] = pixels[i], dim = min(pixel, (uchar4)100);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < i % 5; k++)
        pixel = add_sat(max(pixel, tile[(own + k + 1) % 48]), (uchar4)1);
    pixels[i] = pixel;
    pairs[i] = i % 3 ? sub_sat(pairs[i], (short2)9000) : pairs[i] >> (short2)2;
    sums[i] = dim.y + dim.w;
}
