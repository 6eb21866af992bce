// One step of a lattice Boltzmann fluid with nine directions: each cell pulls from its neighbours, and relaxes.
__constant int across[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, down[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
__constant float weights[9] = {4.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};

__kernel void lattice(__global float *next, __global const float *cells, int width, int height, float rate)
{
    int x = get_global_id(0), y = get_global_id(1), plane = width * height;
    float flow[9], mass = 0, u = 0, v = 0;
    for (int i = 0; i < 9; i++) {
        flow[i] = cells[i * plane + (y - down[i] + height) % height * width + (x - across[i] + width) % width];
        mass += flow[i];
        u += across[i] * flow[i];
        v += down[i] * flow[i];
    }
    u /= mass;
    v /= mass;
    for (int i = 0; i < 9; i++) {
        float along = 3 * (across[i] * u + down[i] * v);
        float rest = weights[i] * mass * (1 + along + 0.5f * along * along - 1.5f * (u * u + v * v));
        next[i * plane + y * width + x] = flow[i] + rate * (rest - flow[i]);
    }
}
