// The median of each 3 x 3 neighbourhood, by a partial selection sort.
__kernel void median(__global float *out, __global const float *in, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1), count = 0;
    float window[9];
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            window[count++] = in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++) {
            float low = fmin(window[i], window[j]);
            window[j] = fmax(window[i], window[j]);
            window[i] = low;
        }
    out[y * width + x] = window[4];
}
