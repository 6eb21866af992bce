// One step of Floyd and Warshall's algorithm.
__kernel void shortest_paths(__global uint *distance, uint n, uint via)
{
    uint x = get_global_id(0), y = get_global_id(1);
    uint detour = distance[y * n + via] + distance[via * n + x];
    if (detour < distance[y * n + x])
        distance[y * n + x] = detour;
}
