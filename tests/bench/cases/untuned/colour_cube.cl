// Grades colours by a cube of samples, between the eight that are nearest.
__kernel void colour_cube(__global float4 *pixels, __global const float4 *cube, int side)
{
    float4 place = pixels[get_global_id(0)] * (side - 1), first = floor(place), part = place - first;
    __global const float4 *corner = cube + ((int)first.z * side + (int)first.y) * side + (int)first.x;
    float4 planes[2];
    for (int z = 0; z < 2; z++, corner += side * side)
        planes[z] = mix(mix(corner[0], corner[1], part.x), mix(corner[side], corner[side + 1], part.x), part.y);
    pixels[get_global_id(0)] = mix(planes[0], planes[1], part.z);
}
