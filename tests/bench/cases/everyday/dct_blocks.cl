// An 8 x 8 cosine transform for each work-item, in private arrays.
__kernel void dct_blocks(__global float *out, __global const float *in, __constant float *basis, int width)
{
    int corner = get_global_id(1) * 8 * width + get_global_id(0) * 8;
    float block[8][8], rows[8][8];
    for (int y = 0; y < 8; y++)
        for (int x = 0; x < 8; x++)
            block[y][x] = in[corner + y * width + x];
    for (int y = 0; y < 8; y++)
        for (int u = 0; u < 8; u++) {
            float sum = 0.0f;
            for (int x = 0; x < 8; x++)
                sum += basis[u * 8 + x] * block[y][x];
            rows[y][u] = sum;
        }
    for (int v = 0; v < 8; v++)
        for (int u = 0; u < 8; u++) {
            float sum = 0.0f;
            for (int y = 0; y < 8; y++)
                sum += basis[v * 8 + y] * rows[y][u];
            out[corner + v * width + u] = sum;
        }
}
