// Moves each vertex by the weighted matrices of its four bones.
typedef struct {
    float4 rows[3];
} Bone;

float3 moved(Bone bone, float4 place)
{
    return (float3)(dot(bone.rows[0], place), dot(bone.rows[1], place), dot(bone.rows[2], place));
}

__kernel void skinning(__global float *out, __global const float *places, __global const uchar4 *owners,
                       __global const float4 *weights, __global const Bone *bones)
{
    size_t i = get_global_id(0);
    float4 place = (float4)(vload3(i, places), 1), weight = weights[i];
    uchar4 own = owners[i];
    float3 sum = weight.x * moved(bones[own.x], place) + weight.y * moved(bones[own.y], place);
    vstore3(sum + weight.z * moved(bones[own.z], place) + weight.w * moved(bones[own.w], place), i, out);
}
