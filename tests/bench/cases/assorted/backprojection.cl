// Tomography: each pixel sums what every view has measured along its ray, between two detectors.
__kernel void backprojection(__global float *image, __global const float *views, __constant float2 *directions,
                             int count, int detectors)
{
    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
    float2 place = (float2)(x - side / 2, y - side / 2);
    float sum = 0;
    for (int view = 0; view < count; view++) {
        float along = dot(place, directions[view]) + detectors / 2, first = floor(along);
        __global const float *pair = views + view * detectors + (int)first;
        sum += mix(pair[0], pair[1], along - first);
    }
    image[y * side + x] = sum;
}
