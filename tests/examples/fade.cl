// Two ways to draw a gradient 1024 pixels wide, of which docs/debugging.md finds the slower.
kernel void strided(global float *out)
{
    size_t i = get_global_id(0);
    out[i % 1024 * 1024 + i / 1024] = sqrt((float)(i / 1024));
}

kernel void in_order(global float *out)
{
    size_t i = get_global_id(0);
    out[i] = sqrt((float)(i % 1024));
}
