// Smooths a picture, which has a border, but not across its edges.
__kernel void bilateral(__global float *out, __global const float *in, int radius, float nearness, float likeness)
{
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), pitch = width + 2 * radius;
    float own = in[(y + radius) * pitch + x + radius], sum = 0, total = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
            float other = in[(y + radius + dy) * pitch + x + radius + dx];
            float weight = exp(-nearness * (dx * dx + dy * dy) - likeness * (other - own) * (other - own));
            sum += weight * other;
            total += weight;
        }
    out[y * width + x] = sum / total;
}
