// A tensor operation on a flat index, which is taken apart by division: bias, then an activation.
__kernel void channel_bias(__global float *out, __global const float *in, __global const float *bias, int plane, int channels)
{
    int i = get_global_id(0);
    out[i] = tanh(in[i] + bias[i / plane % channels]);
}
