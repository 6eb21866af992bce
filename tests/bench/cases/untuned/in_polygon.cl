// Whether a point lies in a polygon: a ray from it then crosses an odd number of sides.
__kernel void in_polygon(__global uchar *inside, __global const float2 *points, __global const float2 *corners, int count)
{
    float2 point = points[get_global_id(0)];
    bool is_odd = false;
    for (int i = 0, j = count - 1; i < count; j = i++) {
        float2 a = corners[i], b = corners[j];
        if ((a.y > point.y) != (b.y > point.y) && point.x < (b.x - a.x) * (point.y - a.y) / (b.y - a.y) + a.x)
            is_odd = !is_odd;
    }
    inside[get_global_id(0)] = is_odd;
}
