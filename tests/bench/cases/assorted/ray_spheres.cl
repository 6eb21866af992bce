// The depth at which each pixel's ray first meets a sphere. A sphere is its centre and its radius.
__kernel void ray_spheres(__global float *depths, __constant float4 *spheres, int count)
{
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
    float3 ray = normalize((float3)((x + 0.5f) / width - 0.5f, (y + 0.5f) / height - 0.5f, 1.0f));
    float nearest = 100.0f;
    for (int i = 0; i < count; i++) {
        float along = dot(ray, spheres[i].xyz);
        float inside = along * along - dot(spheres[i].xyz, spheres[i].xyz) + spheres[i].w * spheres[i].w;
        if (inside > 0.0f)
            nearest = fmin(nearest, along - sqrt(inside));
    }
    depths[y * width + x] = nearest;
}
