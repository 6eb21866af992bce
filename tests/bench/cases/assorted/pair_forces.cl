// Softened Lennard-Jones forces, from a list of each atom's neighbours.
__kernel void pair_forces(__global float4 *forces, __global const float4 *places, __global const int *neighbours, int count, int atoms)
{
    int atom = get_global_id(0);
    float4 own = places[atom], force = 0.0f;
    for (int k = 0; k < count; k++) {
        float4 gap = own - places[neighbours[k * atoms + atom]];
        float inverse = 1.0f / (dot(gap, gap) + 1.0f), sixth = inverse * inverse * inverse;
        force += gap * (inverse * sixth * (2.0f * sixth - 1.0f));
    }
    forces[atom] = force;
}
