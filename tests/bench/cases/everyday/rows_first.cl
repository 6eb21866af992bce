// A blur written with the row as dimension 0, so that neighbouring work-items lie a row apart.
__kernel void rows_first(__global float *out, __global const float *in, int width)
{
    int at = get_global_id(0) * width + get_global_id(1);
    out[at] = 0.25f * (in[at] + in[at + 1] + in[at + width] + in[at + width + 1]);
}
