// One radix-2 pass of a Stockham transform.
__kernel void fft_pass(__global float2 *out, __global const float2 *in, int span)
{
    int i = get_global_id(0), pairs = get_global_size(0);
    int k = i & (span - 1);
    float2 a = in[i], b = in[i + pairs];
    float cosine, sine = sincos(-M_PI_F * k / span, &cosine);
    b = (float2)(b.x * cosine - b.y * sine, b.x * sine + b.y * cosine);
    int j = 2 * i - k;
    out[j] = a + b;
    out[j + span] = a - b;
}
