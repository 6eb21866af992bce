// Ray-marches a cruller: a ring whose five-pointed cross-section turns as it goes round.

float distance_to_ring(float3 at) {
    float around = atan2(at.z, at.x);
    float2 section = (float2)(length(at.xz) - 1.0f, at.y);
    float ridge = sin(5.0f * atan2(section.y, section.x) + 9.0f * around);
    return 0.7f * (length(section) - 0.42f - 0.045f * ridge);
}

float distance_to_scene(float3 at) {
    return fmin(distance_to_ring(at), at.y + 0.47f);
}

float3 normal_at(float3 at) {
    const float2 step = (float2)(0.004f, 0.0f);
    return normalize((float3)(distance_to_scene(at + step.xyy) - distance_to_scene(at - step.xyy),
                              distance_to_scene(at + step.yxy) - distance_to_scene(at - step.yxy),
                              distance_to_scene(at + step.yyx) - distance_to_scene(at - step.yyx)));
}

kernel void render(global uchar4 *picture, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    float2 view = (float2)(2 * x + 1 - width, height - 2 * y - 1) / height;
    float3 ray = normalize((float3)(view.x, 0.8f * view.y - 1.56f, 0.6f * view.y + 2.08f));
    float3 at = (float3)(0.0f, 2.1f, -3.0f);
    for (int step = 0; step < 64; step++) {
        float distance = distance_to_scene(at);
        if (distance < 0.001f)
            break;
        at += distance * ray;
    }

    float3 normal = normal_at(at), light = normalize((float3)(-0.5f, 0.8f, -0.3f));
    float openness = clamp(distance_to_scene(at + 0.25f * normal) * 5.0f, 0.2f, 1.0f);
    float brightness = (0.25f + 0.75f * fmax(dot(normal, light), 0.0f)) * openness;
    float3 colour = distance_to_ring(at) < at.y + 0.47f ? (float3)(0.95f, 0.5f, 0.14f) : (float3)(0.5f, 0.68f, 0.8f);
    picture[y * width + x] = (uchar4)(convert_uchar3_sat_rte(255.0f * sqrt(colour * brightness)), 255);
}
