// Each point's place along a Z curve through the unit cube, as a tree of bounding boxes is built from.
uint spread(uint bits)
{
    bits = (bits | bits << 16) & 0x030000ff;
    bits = (bits | bits << 8) & 0x0300f00f;
    bits = (bits | bits << 4) & 0x030c30c3;
    return (bits | bits << 2) & 0x09249249;
}

__kernel void morton(__global uint2 *keys, __global const float *points, uint n)
{
    uint i = get_global_id(0);
    if (i >= n)
        return;
    uint3 cell = convert_uint3(clamp(vload3(i, points) * 1024.0f, 0.0f, 1023.0f));
    keys[i] = (uint2)(spread(cell.x) << 2 | spread(cell.y) << 1 | spread(cell.z), i);
}
