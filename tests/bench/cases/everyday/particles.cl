// Moves an array of structures, bouncing off the floor.
typedef struct {
    float x, y, z, vx, vy, vz;
} Particle;

__kernel void particles(__global Particle *all, float dt)
{
    Particle p = all[get_global_id(0)];
    p.vz -= 9.81f * dt;
    p.x += p.vx * dt;
    p.y += p.vy * dt;
    p.z += p.vz * dt;
    if (p.z < 0.0f) {
        p.z = -p.z;
        p.vz *= -0.5f;
    }
    all[get_global_id(0)] = p;
}
